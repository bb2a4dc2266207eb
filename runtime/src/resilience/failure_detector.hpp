#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <unordered_map>
#include <vector>

#include "launch/detector_endpoint.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"
#include "odeon/qos/detail/protocols/liveness.hpp"

namespace odeon::detail {

/// Watches the other ranks for one rank, answers for it, and tells its network who is dead. One
/// thread steps it.
class failure_detector final : qos::liveness::actions {
 public:
  /// `shut_out` ends this rank alone.
  failure_detector(detector_endpoint detection, message_engine& net, duration timeout,
                   std::function<void(const error&)> shut_out);

  /// Never blocks. Returns whether it did anything.
  bool step();
  [[nodiscard]] time_point due() const noexcept { return machine_.due(); }
  /// Loops over its steps on the calling thread, until it is told to stop.
  void work(const std::stop_token& stop);

  // Any thread may call these.

  void doubt(int rank, const error& cause);
  /// Whether that rank is lost, and some rank saw its process end.
  [[nodiscard]] bool has_ended(int rank) const;
  /// This rank has polled its network.
  void note_progress() noexcept { ++progress_; }
  /// How often that rank had done so at its latest answer. It also asks again.
  [[nodiscard]] std::uint32_t ask_progress(int rank);

 private:
  using member = qos::liveness::member;

  void send(member to, fabric::bytes frame) override;
  void on_dead(member who, qos::liveness::evidence why, bool has_ended) override;
  void on_shut_out(member by) override;
  [[nodiscard]] std::uint32_t progress() const override { return progress_.load(); }
  void on_progress(member who, std::uint32_t count) override;
  void take(const fabric::completion& event);

  detector_endpoint detection_;
  message_engine& net_;
  duration timeout_;
  std::function<void(const error&)> shut_out_;
  qos::liveness machine_;
  fabric::completion_queue arrivals_;
  std::unordered_map<member, fabric::peer_id> routes_;
  std::unordered_map<fabric::peer_id, member> ranks_;

  /// The latest time at which this thread came back from a long stop.
  std::optional<time_point> resumed_at_;

  std::atomic<std::uint32_t> progress_{0};

  mutable std::mutex lock_;
  std::vector<member> doubts_;
  /// Why the link to each doubted rank first broke.
  std::unordered_map<member, error> link_failures_;
  std::set<member> ended_;
  /// Whom to ask for their progress, and the latest answers.
  std::vector<member> to_ask_;
  std::unordered_map<member, std::uint32_t> progress_of_;
};

}  // namespace odeon::detail
