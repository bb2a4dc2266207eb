#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace odeon::fabric {

/// How a peer's NIC names a byte of registered memory.
struct nic_address {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
};

/// Memory that a NIC knows, until `withdraw` or the end of its transport.
struct nic_registration {
  std::span<std::byte> memory;
  nic_address start;
};

/// One contiguous RDMA write or read.
struct transfer {
  bool is_write = false;
  std::span<std::byte> local;
  nic_address remote;
  /// Comes back in `packet_sink::transferred`.
  void* token = nullptr;
};

/// The RDMA of a transport that has it. Any thread may call it.
class nic {
 public:
  virtual ~nic() = default;

  /// Whether `withdraw` also stops the transfers of peers that are under way. A NIC in software
  /// checks only their first byte.
  [[nodiscard]] virtual bool withdraws_at_once() const noexcept = 0;

  /// Nothing, if registration has run out.
  [[nodiscard]] virtual std::optional<nic_registration> register_memory(
      std::span<std::byte> memory) = 0;
  /// For memory that writes read. A write that is under way outlasts its `withdraw`.
  [[nodiscard]] virtual std::optional<nic_registration> register_source(
      std::span<const std::byte> memory) = 0;
  virtual void withdraw(const nic_registration& known) noexcept = 0;

  /// Starts a first part of it, with an endpoint that we have heard from. Returns the size of that
  /// part, or 0 if the NIC takes none now. Nothing signals that it would again.
  [[nodiscard]] virtual std::size_t start(std::uint64_t endpoint, const transfer& wanted) = 0;
};

}  // namespace odeon::fabric
