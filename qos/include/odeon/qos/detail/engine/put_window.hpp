#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>

#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon::detail {

/// Puts long data into a peer's memory, a few pieces at a time. The fabric moves them by RDMA or as
/// messages, and after a broken connection repeats those that were not acknowledged. It takes one
/// caller at a time, and must live while it `is_lending`.
class put_window {
 public:
  struct limits {
    std::size_t piece;
    /// The most that may be on its way at once. One piece always may.
    std::size_t under_way;
    /// Whether it keeps less on its way while frames pass over the link, and would queue behind it.
    bool gives_way = false;
  };

  /// The first `start` bytes of `data` are at the peer already. The poller calls `wake` after each
  /// piece that ends.
  put_window(message_engine& net, peer_link& link, fabric::bytes data, std::size_t start,
             const limits& most, std::function<void()> wake);

  /// `key` opens the peer's place for all of the data.
  void open(const fabric::memory_key& key);

  /// Once it is open: starts puts up to that place in the data. A piece is short only if it
  /// `may_be_short`, or is the last.
  void issue(std::size_t reach, bool may_be_short = false);
  /// Gives how much of the data has arrived, with no gap.
  [[nodiscard]] std::size_t collect();

  /// The first failure that `collect` has seen. Nothing is issued after it.
  [[nodiscard]] const result<>& status() const noexcept { return status_; }
  /// Whether that is so because the peer has taken its memory away.
  [[nodiscard]] bool was_refused() const noexcept {
    return !status_ && status_.error().code() == errc::invalid_argument;
  }
  /// Whether the fabric may still read the data.
  [[nodiscard]] bool is_lending() const noexcept;

 private:
  struct piece final : transfer {
    piece(message_engine& owner, std::size_t bytes, std::function<void()> then) noexcept;
    void on_completion(fabric::completion& event) noexcept override;

    message_engine& net;
    std::size_t size;
    transfer_count::epoch epoch;
    /// These two are the poller's, until it `has_ended`.
    std::function<void()> wake;
    result<> status;
    std::atomic<bool> has_ended{false};
  };

  void start(std::size_t size);
  [[nodiscard]] limits limits_now() noexcept;

  message_engine& net_;
  peer_link& link_;
  fabric::bytes data_;
  limits most_;
  std::function<void()> wake_;
  fabric::memory_key key_;
  std::optional<fabric::region> source_;
  std::deque<piece> under_way_;
  std::size_t issued_;
  std::size_t arrived_;
  result<> status_;
  /// The link's frames when it last looked, and the place up to which it makes room for more.
  std::uint64_t frames_seen_ = 0;
  std::size_t narrow_until_ = 0;
  std::byte probed_{};
};

}  // namespace odeon::detail
