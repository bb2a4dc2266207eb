#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "odeon/qos/detail/engine/message_engine.hpp"
#include "transfers/bulk_core.hpp"
#include "transfers/bulk_note.hpp"

namespace odeon::detail {

/// The sending end of one bulk transfer. It puts chunks into the receiver's memory, as many at once
/// as its cap allows. The fabric moves them by RDMA or as messages, and after a broken connection
/// repeats those that were not acknowledged. It belongs to the poller.
class bulk_sender {
 public:
  struct hooks {
    std::function<void(const bulk_note&)> tell;
    /// It destroys the sender.
    std::function<void()> on_end;
  };

  /// A frame of a link has no `core`.
  bulk_sender(message_engine& net, peer_link& link, std::uint64_t id, fabric::bytes data,
              const bulk_options& options, std::shared_ptr<bulk_core> core, hooks owner)
      : net_{net},
        link_{link},
        id_{id},
        data_{data},
        options_{options},
        core_{std::move(core)},
        owner_{std::move(owner)} {}

  [[nodiscard]] const peer_link& link() const noexcept { return link_; }
  [[nodiscard]] bool is_accepted() const noexcept { return key_.has_value(); }

  /// Each may end the sender. The first throws if it comes twice.
  void accept(const fabric::memory_key& key);
  void fail(const error& cause, bool tells_receiver);

 private:
  struct chunk final : transfer {
    chunk(bulk_sender& of, std::size_t bytes) noexcept : owner{of}, size{bytes} {}
    void on_completion(fabric::completion& event) noexcept override;

    bulk_sender& owner;
    std::size_t size;
    bool has_ended = false;
  };

  void note_failure(const error& cause, bool tells_receiver);
  void advance();

  message_engine& net_;
  peer_link& link_;
  std::uint64_t id_;
  fabric::bytes data_;
  bulk_options options_;
  std::shared_ptr<bulk_core> core_;
  hooks owner_;

  std::optional<fabric::memory_key> key_;
  std::optional<transfer_count::epoch> epoch_;
  std::deque<chunk> under_way_;
  std::size_t issued_ = 0;
  std::size_t done_ = 0;
  result<> status_;
};

}  // namespace odeon::detail
