#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "odeon/qos/component.hpp"
#include "protocols/channels/flow.hpp"
#include "protocols/wire.hpp"

namespace odeon::qos::detail {

/// A channel's unfinished sends, by id: first those that its sender was given, then those that
/// wait.
class send_queue {
 public:
  struct entry {
    std::uint64_t token = 0;
    std::uint64_t label = 0;
    /// Its sender may release it early.
    fabric::buffer payload;
    std::size_t size = 0;
    time_point deadline = never;
    bool is_finished = false;
  };

  explicit send_queue(std::uint64_t limit) noexcept : limit_{limit} {}

  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  /// A send that finished out of turn keeps its allowance until those around it have.
  [[nodiscard]] bool has_room(std::size_t size) const noexcept {
    return count_ == 0 || bytes_ + size + (sends_.size() + 1) * message_allowance <= limit_;
  }

  void push(std::uint64_t token, std::uint64_t label, fabric::buffer&& payload,
            time_point deadline) {
    if (deadline != never) watch(deadline);
    const std::size_t size = payload.size();
    bytes_ += size;
    ++count_;
    sends_.push({token, label, std::move(payload), size, deadline, false});
  }

  [[nodiscard]] bool has_waiting() const noexcept { return waiting_ != sends_.next(); }
  /// The oldest that waits.
  [[nodiscard]] message next() const noexcept {
    return {waiting_, sends_[waiting_].label, sends_[waiting_].payload.view()};
  }
  /// That one no longer waits.
  void start() noexcept {
    ++waiting_;
    skip_finished();
  }
  [[nodiscard]] bool has_started(std::uint64_t id) const noexcept { return id < waiting_; }

  [[nodiscard]] bool is_unfinished(std::uint64_t id) const noexcept {
    return sends_.contains(id) && !sends_[id].is_finished;
  }
  [[nodiscard]] const entry& operator[](std::uint64_t id) const noexcept { return sends_[id]; }
  /// Only while `count` is not 0.
  [[nodiscard]] std::uint64_t oldest() const noexcept { return sends_.first(); }
  [[nodiscard]] std::optional<std::uint64_t> find(std::uint64_t token) const noexcept;

  /// The earliest deadline, and while there is one, whose it is.
  [[nodiscard]] time_point due() const noexcept {
    return alarms_.empty() ? never : alarms_.front().first;
  }
  [[nodiscard]] std::uint64_t most_pressed() const noexcept { return alarms_.front().second; }

  void release(std::uint64_t id) noexcept { sends_[id].payload = {}; }
  /// Frees its payload.
  void finish(std::uint64_t id) noexcept;

 private:
  using alarm = std::pair<time_point, std::uint64_t>;

  void skip_finished() noexcept {
    while (has_waiting() && sends_[waiting_].is_finished) ++waiting_;
  }
  /// For the send that is about to be pushed.
  void watch(time_point deadline);
  [[nodiscard]] bool is_stale(const alarm& set) const noexcept;

  std::uint64_t limit_;
  numbered_queue<entry> sends_;
  std::uint64_t waiting_ = 0;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  /// A heap, whose top is never stale.
  std::vector<alarm> alarms_;
};

}  // namespace odeon::qos::detail
