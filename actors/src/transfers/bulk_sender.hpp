#pragma once

#include <cstdint>
#include <optional>

#include "odeon/qos/detail/engine/put_window.hpp"
#include "transfers/transfer_actor.hpp"

namespace odeon::detail {

/// The sending end of one bulk transfer. It puts chunks into the receiver's memory, as many at once
/// as its cap allows.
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

  [[nodiscard]] bool is_accepted() const noexcept { return is_accepted_; }

  /// The message for each completion on the fabric.
  struct chunk_end {};

 private:
  caf::message_handler handlers() override;
  void on_start() override;
  void on_exit() override;
  void on_break(const error& cause) override;
  void leave() override;
  void on_accept(const fabric::memory_key& key);

  /// That has a NIC read the data in place, if the link has one.
  void make_window();
  void tell_progress(std::uint64_t done);
  void note_failure(const error& cause, bool tells_receiver);
  void advance();

  std::uint64_t id_;
  std::uint64_t label_;
  fabric::bytes data_;
  bulk_options options_;

  bool is_accepted_ = false;
  /// While it has one, `quiesce` and `drain` wait for it.
  std::optional<transfer_count::epoch> epoch_;
  std::optional<put_window> chunks_;
  result<> status_;
};

}  // namespace odeon::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(odeon::detail::bulk_sender::chunk_end)
