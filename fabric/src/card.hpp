#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace odeon::fabric {

/// How a peer's card names a byte of registered memory.
struct card_address {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
};

/// Memory that a card knows, until `withdraw` or the end of its transport.
struct enrolment {
  std::span<std::byte> memory;
  card_address start;
};

/// One contiguous RDMA write or read.
struct transfer {
  bool is_write = false;
  std::span<std::byte> local;
  card_address remote;
  /// Comes back in `packet_sink::transferred`.
  void* token = nullptr;
};

/// The RDMA of a transport that has it. Any thread may call it.
class card {
 public:
  virtual ~card() = default;

  /// Whether `withdraw` also stops the transfers of peers that are under way. A card in software
  /// checks only their first byte.
  [[nodiscard]] virtual bool withdraws_at_once() const noexcept = 0;

  /// Nothing, if registration has run out.
  [[nodiscard]] virtual std::optional<enrolment> enrol(std::span<std::byte> memory) = 0;
  virtual void withdraw(const enrolment& known) noexcept = 0;

  /// Starts a first part of it, with an endpoint that we have heard from. Returns the size of that
  /// part, or 0 if the card takes none now. Nothing signals that it would again.
  [[nodiscard]] virtual std::size_t start(std::uint64_t endpoint, const transfer& wanted) = 0;
};

}  // namespace odeon::fabric
