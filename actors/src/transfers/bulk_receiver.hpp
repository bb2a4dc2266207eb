#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "transfers/transfer_actor.hpp"

namespace odeon::detail {

/// The receiving end of one bulk transfer. It lends its memory to the sender until all is there.
class bulk_receiver final : public transfer_actor {
 public:
  /// One of the program's waits for an offer under that `label`.
  bulk_receiver(bulk_table& table, link_ref link, std::span<std::byte> into,
                std::uint64_t label = 0) noexcept
      : transfer_actor{table, std::move(link), {}}, into_{into}, label_{label} {}

  [[nodiscard]] std::uint64_t label() const noexcept { return label_; }

  /// The sender's number for the transfer. The poller sets it as it pairs the two ends.
  std::optional<std::uint64_t> paired_id;

 private:
  caf::message_handler handlers() override;
  void on_start() override;
  void on_exit() override;
  void on_break(const error& cause) override;
  void leave() override;
  void on_offer(const bulk_note& offer);
  void on_progress(std::uint64_t done);

  void turn_down(const error& cause);

  std::span<std::byte> into_;
  std::uint64_t label_;
  std::optional<fabric::region> memory_;
};

}  // namespace odeon::detail
