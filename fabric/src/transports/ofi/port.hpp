#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"
#include "transports/nic.hpp"
#include "transports/ofi/library.hpp"
#include "transports/ofi/provider_sockets.hpp"
#include "transports/tcp/socket_address.hpp"

namespace odeon::fabric::ofi {

struct session;

/// An operation of the provider, and its registered buffer.
struct slot {
  /// First, because a completion names the slot by this address.
  fi_context2 context{};
  /// Null in the slots for transfers that need no copy.
  std::byte* data = nullptr;
  std::size_t size = 0;
  bool is_receive = false;
  bool is_posted = false;
  bool has_failed = false;
  /// Of a receive: how many were posted before it. Messages match receives in that order.
  /// Of a transfer that has completed: above that of every receive that completed before it.
  std::uint64_t serial = 0;
  /// Of a send or transfer.
  session* owner = nullptr;
  /// What it carries, if it has a token, and where to.
  transfer part;
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
};

/// One libfabric endpoint, with its queue and its registered buffers. One thread at a time may
/// call it, but for those that only describe it.
class port {
 public:
  static constexpr std::size_t slot_bytes = std::size_t{64} << 10;
  static constexpr std::size_t receive_slots = 32;
  static constexpr std::size_t send_slots = 32;
  static constexpr std::size_t bare_slots = 64;

  enum class outcome : std::uint8_t {
    injected,  ///< The provider has its own copy, and no completion follows.
    posted,    ///< A slot completes.
    no_slot,
    busy,  ///< The provider is full or still connecting, and will not say when that ends.
    failed,
    starved,  ///< The provider cannot lock the memory that it needs to send.
  };

  static result<std::unique_ptr<port>> open(std::string_view provider, std::string_view interface);
  port(const port&) = delete;
  port& operator=(const port&) = delete;
  ~port();

  /// Ports that can talk to each other have names of one size, which `is_compatible` checks.
  [[nodiscard]] bytes name() const noexcept { return name_; }
  [[nodiscard]] bool is_compatible(bytes other_name) const noexcept;
  /// Readable when there is work, after `may_sleep`. It is -1 if the provider has none.
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

  /// On verbs, rxm sends anything above 16 KiB in segments or by rendezvous. Version 1.17 spins for
  /// ever when it closes a connection in the middle of that.
  [[nodiscard]] std::size_t largest_message() const noexcept {
    return is_verbs() ? std::size_t{16} << 10 : slot_bytes;
  }

  /// Only for a compatible name.
  [[nodiscard]] std::optional<fi_addr_t> resolve(bytes other_name);

  /// Copies `header` and `payload`, together at most `largest_message`, into one message.
  [[nodiscard]] outcome send(fi_addr_t to, bytes header, bytes payload, session& owner);
  [[nodiscard]] std::size_t idle_send_slots() const noexcept { return idle_sends_.size(); }

  /// The same without a slot, for a size that `can_inject`.
  [[nodiscard]] outcome inject(fi_addr_t to, bytes header, bytes payload);
  [[nodiscard]] bool can_inject(std::size_t size) const noexcept {
    return size <= largest_injection && size <= info_->tx_attr->inject_size;
  }

  /// The provider's negative code for the last outcome that was `failed`.
  [[nodiscard]] int send_failure() const noexcept { return send_failure_; }

  /// Says what keeps frames from that peer now, if anything but the peer's own pause does. The
  /// session must have a `check`. A host counts as silent after `quiet`. It never blocks.
  result<> check_path(session& to, duration quiet);

  /// The provider's listening socket, or -1 unless it is `tcp`. It takes a look at every
  /// descriptor.
  [[nodiscard]] int tcp_listener() const noexcept;

  [[nodiscard]] bool has_rdma() const noexcept { return (info_->caps & FI_RMA) != 0; }
  /// True of a real NIC, which checks each access against what is registered.
  [[nodiscard]] bool pins_memory() const noexcept { return demands(FI_MR_ALLOCATED); }

  /// As in `nic`.
  [[nodiscard]] std::optional<nic_registration> register_memory(std::span<std::byte> memory);
  [[nodiscard]] std::optional<nic_registration> register_source(bytes memory);
  void withdraw(const nic_registration& known) noexcept;

  /// Starts a first part of the transfer, and returns its slot, or null if there is no room.
  /// Memory that the provider cannot use goes through a send slot, if `may_copy`.
  [[nodiscard]] const slot* start(fi_addr_t to, const transfer& wanted, bool may_copy,
                                  session& owner);

  /// Lets the provider work. The list of slots that completed is valid until the next call.
  [[nodiscard]] std::span<slot* const> reap();

  /// Gives back a slot that completed. A receive is posted again only by the next `reap` or
  /// `may_sleep`, so that an answer need not wait for that.
  void release(slot& done);

  /// Whether a receive that was posted before this one has still to complete.
  [[nodiscard]] bool has_earlier_receive(const slot& done) const noexcept;

  [[nodiscard]] bool may_sleep();

  /// Whether a send or transfer of that session has still to complete.
  [[nodiscard]] bool works_for(const session& owner) const noexcept;

  /// On verbs, version 1.17 keeps a queue pair that an error has stopped, and fails every later
  /// send on it. A socket is closed by the provider, once the peer's last words have been read.
  [[nodiscard]] bool keeps_failed_connections() const noexcept { return is_verbs(); }

  /// Has the provider close its connection, which fails all that is under way on it. `fi_cancel`
  /// takes only receives. The address may change, and stays usable.
  ///
  /// rxm 1.17 crashes if its last attempt to connect was turned down. So this must directly follow
  /// a frame that it took, or a `reap` that found nothing while it `works_for` the peer.
  void remove_connection(fi_addr_t& address);
  /// Undoes `resolve`, once nothing is under way for that address. It has the same danger.
  void remove_address(fi_addr_t address) noexcept;
  /// The `tcp` provider of 1.17 crashes if it closes a connection in the middle of a read.
  [[nodiscard]] bool may_remove(fi_addr_t address) const noexcept;

  /// On `tcp`, does the same by shutting the socket. An accepted socket does not say whose it is,
  /// so the others from that host are shut too, and their sessions recover.
  void shut_connection(fi_addr_t address) noexcept;

  [[nodiscard]] bool is_tcp() const noexcept {
    return std::string_view{info_->fabric_attr->prov_name}.starts_with("tcp");
  }

 private:
  /// Above this, a slot saves the provider a copy of its own.
  static constexpr std::size_t largest_injection = 256;

  struct closer {
    void operator()(auto* object) const noexcept { fi_close(&object->fid); }
  };
  template <class T>
  using owned = std::unique_ptr<T, closer>;

  struct unmap {
    void operator()(std::byte* memory) const noexcept;
  };

  static constexpr std::size_t slot_count = receive_slots + send_slots + bare_slots;

  struct registration {
    std::size_t size = 0;
    owned<fid_mr> handle;
  };

  struct source {
    bytes memory;
    std::shared_ptr<fid_mr> handle;
  };

  /// The two listeners of the `tcp` provider.
  struct tcp_path {
    socket_end ours;
    socket_end theirs;
    tcp::socket_address address;
  };

  port(library api, owned_info info) noexcept : api_{std::move(api)}, info_{std::move(info)} {}

  template <class T, class Open>
  result<> create(owned<T>& object, std::string_view call, Open open);
  result<> open_queue();
  result<> open_endpoint();
  result<> learn_name();
  result<> open_slots();
  void post_receives();
  outcome refusal(ssize_t code) noexcept;
  [[nodiscard]] std::optional<tcp::socket_address> ip_address_of(fi_addr_t address) const noexcept;
  /// These give nothing on any provider but `tcp`.
  [[nodiscard]] std::optional<socket_end> own_tcp_end() const noexcept;
  [[nodiscard]] std::optional<tcp_path> tcp_path_to(fi_addr_t address) const noexcept;
  result<> check_tcp_path(const tcp_path& path, session& to, duration quiet);
  [[nodiscard]] bool is_verbs() const noexcept {
    return std::string_view{info_->fabric_attr->prov_name}.starts_with("verbs");
  }
  [[nodiscard]] bool demands(int mode) const noexcept {
    return (info_->domain_attr->mr_mode & mode) != 0;
  }
  result<owned<fid_mr>> register_memory(std::span<std::byte> memory, std::uint64_t access);
  [[nodiscard]] bool is_locking_limited() const noexcept;
  /// Fails if `ulimit -l` leaves the provider no room for more buffers.
  result<> check_headroom();
  /// Whether the provider turns a slot away because it can get no buffers.
  [[nodiscard]] bool is_starved();
  /// Nothing, if the provider needs one and no registration holds that memory.
  [[nodiscard]] std::optional<void*> descriptor_of(std::span<std::byte> memory) const noexcept;
  /// Null unless it is a write, from memory that `register_source` was given.
  [[nodiscard]] std::shared_ptr<fid_mr> source_of(const transfer& part) const noexcept;

  // The endpoint closes first, which ends its operations on the slots.
  library api_;
  owned_info info_;
  std::unique_ptr<std::byte, unmap> memory_;
  std::array<slot, slot_count> slots_;
  owned<fid_fabric> fabric_;
  owned<fid_domain> domain_;
  owned<fid_cq> queue_;
  owned<fid_av> addresses_;
  owned<fid_mr> region_;
  /// By their first byte.
  std::multimap<const std::byte*, registration> enrolled_;
  std::vector<source> sources_;
  /// By slot. Sources may overlap, so a write may use one that is withdrawn before the write ends.
  std::array<std::shared_ptr<fid_mr>, slot_count> sources_in_use_;
  owned<fid_ep> endpoint_;

  void* region_descriptor_ = nullptr;
  /// The provider takes its buffers for sending with the first slot.
  bool has_posted_slot_ = false;
  std::optional<time_point> refused_since_;
  int descriptor_ = -1;
  std::vector<std::byte> name_;
  std::uint64_t receives_posted_ = 0;
  /// One more than the highest serial of a receive that has completed.
  std::uint64_t receives_seen_ = 0;
  std::vector<slot*> idle_receives_;
  /// A stack, so that light traffic keeps to a few warm buffers.
  std::vector<slot*> idle_sends_;
  std::vector<slot*> idle_bare_;
  std::array<slot*, slot_count> reaped_{};

  int send_failure_ = 0;
  /// The provider's negative codes if the last such call failed for good, or else 0.
  int queue_failure_ = 0;
  int receive_failure_ = 0;
  result<std::vector<open_connection>> connections_{std::vector<open_connection>{}};
  time_point connections_stale_at_{};
};

}  // namespace odeon::fabric::ofi
