#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "ofi/library.hpp"

namespace odeon::fabric::ofi {

struct session;

/// A registered buffer, and the operation that uses it.
struct slot {
  /// First, because a completion names the slot by this address.
  fi_context2 context{};
  std::byte* data = nullptr;
  std::size_t size = 0;
  bool is_receive = false;
  bool is_posted = false;
  bool has_failed = false;
  /// Of a receive: how many were posted before it. Messages match receives in that order.
  std::uint64_t serial = 0;
  /// Of a send.
  session* owner = nullptr;
};

/// One libfabric endpoint, with its queue and its registered buffers. One thread at a time may
/// call it, but for `name`, `is_compatible` and `descriptor`.
class port {
 public:
  static constexpr std::size_t slot_bytes = std::size_t{64} << 10;
  static constexpr std::size_t receive_slots = 32;
  static constexpr std::size_t send_slots = 32;

  enum class outcome : std::uint8_t {
    injected,  ///< The provider has its own copy, and no completion follows.
    posted,    ///< A slot completes.
    no_slot,
    busy,  ///< The provider is full or still connecting, and will not say when that ends.
    failed,
  };

  static result<std::unique_ptr<port>> open(std::string_view provider, std::string_view interface);

  /// Ports that can talk to each other have names of one size, which `is_compatible` checks.
  [[nodiscard]] bytes name() const noexcept { return name_; }
  [[nodiscard]] bool is_compatible(bytes other_name) const noexcept;
  /// Readable when there is work, after `may_sleep`. It is -1 if the provider has none.
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

  /// Only for a compatible name.
  [[nodiscard]] std::optional<fi_addr_t> resolve(bytes other_name);

  /// Copies `header` and `payload`, together at most `slot_bytes`, into one message.
  [[nodiscard]] outcome send(fi_addr_t to, bytes header, bytes payload, session& owner);

  /// Lets the provider work. The list of slots that completed is valid until the next call.
  [[nodiscard]] std::span<slot* const> reap();

  /// Gives back a slot that completed. A receive is posted again only by the next `reap` or
  /// `may_sleep`, so that an answer need not wait for that.
  void release(slot& done);

  /// Whether a receive that was posted before this one has still to complete.
  [[nodiscard]] bool has_earlier_receive(const slot& done) const noexcept;

  [[nodiscard]] bool may_sleep();

 private:
  struct closer {
    void operator()(auto* object) const noexcept { fi_close(&object->fid); }
  };
  template <class T>
  using owned = std::unique_ptr<T, closer>;

  struct unmap {
    void operator()(std::byte* memory) const noexcept;
  };

  port(library api, owned_info info) noexcept : api_{std::move(api)}, info_{std::move(info)} {}

  template <class T, class Open>
  result<> create(owned<T>& object, std::string_view call, Open open);
  result<> open_queue();
  result<> open_endpoint();
  result<> learn_name();
  result<> open_slots();
  void post_receives();

  // The endpoint closes first, which ends its operations on the slots.
  library api_;
  owned_info info_;
  std::unique_ptr<std::byte, unmap> memory_;
  std::array<slot, receive_slots + send_slots> slots_;
  owned<fid_fabric> fabric_;
  owned<fid_domain> domain_;
  owned<fid_cq> queue_;
  owned<fid_av> addresses_;
  owned<fid_mr> region_;
  owned<fid_ep> endpoint_;

  void* region_descriptor_ = nullptr;
  int descriptor_ = -1;
  std::vector<std::byte> name_;
  std::uint64_t receives_posted_ = 0;
  std::vector<slot*> idle_receives_;
  /// A stack, so that light traffic keeps to a few warm buffers.
  std::vector<slot*> idle_sends_;
  std::array<slot*, receive_slots + send_slots> reaped_{};
};

}  // namespace odeon::fabric::ofi
