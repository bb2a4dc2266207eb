#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "odeon/actors/bulk_transfer.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::detail {

/// What stands behind the handles of one end of a bulk transfer: how far it has got, and who waits
/// for it. The poller moves it on, and any thread may ask.
class bulk_core : public std::enable_shared_from_this<bulk_core> {
 public:
  /// `stop` is called from any thread, and perhaps once the transfer has ended.
  static std::shared_ptr<bulk_core> make(progress_engine& engine, bool sends, int rank,
                                         std::function<void(const bulk_core&)> stop);

  /// Reports a failure that nobody has waited for.
  ~bulk_core();

  [[nodiscard]] bool sends() const noexcept { return sends_; }
  [[nodiscard]] operation_info about() const noexcept { return {engine_, "bulk transfer"}; }
  [[nodiscard]] const caf::actor& actor() const noexcept { return actor_; }
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bulk_progress progress() const;
  [[nodiscard]] bool has_ended() const;
  void wait(std::uint64_t bytes, completion<std::uint64_t> done);
  void cancel() const;

  void report(const bulk_progress& now);
  /// Only once its memory is free.
  void finish(const result<>& status);

 private:
  progress_engine* engine_ = nullptr;
  std::weak_ptr<progress_engine> weak_engine_;
  bool sends_ = false;
  int rank_ = 0;
  std::function<void(const bulk_core&)> stop_;
  caf::actor actor_;

  mutable spin_lock lock_;
  bulk_progress progress_;
  std::optional<result<>> ending_;
  bool is_ending_heard_ = false;
  /// From `borrow_from_caller`, until it ends.
  std::shared_ptr<void> borrowed_;
  /// By the bytes that they wait for.
  std::multimap<std::uint64_t, completion<std::uint64_t>> waiters_;
};

}  // namespace odeon::detail
