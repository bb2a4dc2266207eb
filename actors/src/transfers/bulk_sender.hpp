#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "transfers/transfer_actor.hpp"

namespace odeon::detail {

/// The sending end of one bulk transfer. It puts chunks into the receiver's memory, as many at once
/// as its cap allows. The fabric moves them by RDMA or as messages, and after a broken connection
/// repeats those that were not acknowledged.
class bulk_sender final : public transfer_actor {
 public:
  /// For one of the program's, which offers its data under that `label`.
  bulk_sender(bulk_table& table, link_ref link, std::uint64_t id, fabric::bytes data,
              const bulk_options& options, std::uint64_t label) noexcept
      : transfer_actor{table, std::move(link), {0, data.size()}},
        id_{id},
        label_{label},
        data_{data},
        options_{options} {}
  /// For a part of a frame, whose placeholder is its offer. It ends the epoch.
  bulk_sender(bulk_table& table, link_ref link, std::uint64_t id, fabric::bytes data,
              transfer_count::epoch epoch) noexcept
      : transfer_actor{table, std::move(link), {0, data.size()}},
        id_{id},
        label_{0},
        data_{data},
        epoch_{epoch} {}

  [[nodiscard]] bool is_accepted() const noexcept { return key_.has_value(); }

  /// One operation on the fabric. Its completion comes to the actor as a `chunk_end`.
  struct chunk final : transfer {
    chunk(bulk_sender& of, std::size_t bytes) noexcept : owner{of}, size{bytes} {}
    void on_completion(fabric::completion& event) noexcept override;

    bulk_sender& owner;
    std::size_t size;
    bool has_ended = false;
  };

  struct chunk_end {
    chunk* which = nullptr;
    result<> status;
  };

 private:
  caf::message_handler handlers() override;
  void on_start() override;
  void on_exit() override;
  void on_break(const error& cause) override;
  void leave() override;
  void on_accept(const fabric::memory_key& key);
  void on_chunk_end(const chunk_end& news);

  /// Has a NIC read its data in place, if the link has one.
  void register_data();
  void tell_progress(std::uint64_t done);
  void note_failure(const error& cause, bool tells_receiver);
  void start_chunk(std::size_t size);
  void advance();

  std::uint64_t id_;
  std::uint64_t label_;
  fabric::bytes data_;
  bulk_options options_;

  std::optional<fabric::memory_key> key_;
  /// While it has one, `quiesce` and `drain` wait for it.
  std::optional<transfer_count::epoch> epoch_;
  std::optional<fabric::region> source_;
  std::deque<chunk> under_way_;
  std::size_t issued_ = 0;
  std::byte probed_{};
  result<> status_;
};

}  // namespace odeon::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(odeon::detail::bulk_sender::chunk_end)
