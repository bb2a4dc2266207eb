#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "odeon/personas/task.hpp"
#include "odeon/qos/detail/protocols/handshake.hpp"

namespace odeon::detail {

class rank_services;

enum class service_phase : std::uint8_t {
  starting,  ///< `listen` has begun.
  serving,   ///< Every rank has bound the address, or has given way.
  draining,
};

/// A rank's part in a job that listens, from binding to the end of the drain. It belongs to the
/// master persona, except where marked.
class service_life {
 public:
  explicit service_life(rank_services& services) noexcept : services_{services} {}

  task<std::string> listen(std::string address);
  task<> serve();
  /// Tells the other ranks too.
  void stop();
  /// Another rank of this host may have left the address free.
  void on_loss();
  /// When `app` has returned: ends every client's link.
  task<> leave();
  void describe_waits(std::vector<std::string>& waits) const;

  /// Any thread.
  [[nodiscard]] std::string listens_at() const;
  [[nodiscard]] bool is_draining() const noexcept { return is_draining_.load(); }

 private:
  /// What a rank has made of the address: what it has bound, or else an error's code and text.
  using binding = std::pair<std::uint8_t, std::string>;

  /// Waits for every living rank to come to that call.
  task<> meet(const char* call);
  task<binding> try_to_bind(std::string address);
  task<result<std::string>> bind(std::string numeric);
  std::string choose(const std::vector<binding>& by_rank);
  task<> take_over();
  task<> drain(duration limit);
  [[nodiscard]] bool is_first_on_host() const;
  void enter(service_phase phase) const;
  void set_listens_at(std::string address);

  rank_services& services_;
  std::optional<qos::job_key> key_;
  /// What a rank of this host has bound.
  std::string address_here_;
  /// Once all ranks have called `listen`, and until this one has drained, a client or a signal may
  /// end any wait.
  std::shared_ptr<void> expects_input_;
  const char* meets_in_ = nullptr;
  std::vector<completion<void>> waiting_for_stop_;
  bool has_begun_ = false;
  bool is_serving_ = false;
  bool is_binding_ = false;
  bool is_stopped_ = false;
  std::atomic<bool> is_draining_{false};

  mutable std::mutex lock_;
  std::string listens_at_;
};

}  // namespace odeon::detail
