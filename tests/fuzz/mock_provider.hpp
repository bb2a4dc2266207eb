#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "fuzz/script.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/endpoint.hpp"

namespace odeon::fuzz {

/// Stands in for libfabric, and for the steady clock, in a program that is made with
/// `odeon_use_mock_provider`. It has no sockets, so whatever name a fuzzer makes up, nothing leaves
/// the process.
///
/// One exists at a time. It serves one endpoint, which it must outlive.
class mock_provider {
 public:
  /// What a name holds behind the format of addresses.
  using address = std::uint32_t;

  /// Like verbs, it pins memory, and keeps a connection that has failed.
  explicit mock_provider(bool is_like_verbs);
  mock_provider(const mock_provider&) = delete;
  mock_provider& operator=(const mock_provider&) = delete;
  ~mock_provider();

  /// The provider's name for a peer, as a hello carries it.
  static blob name_of(address peer);
  /// The endpoint's own address, with the peer's name, and with `peer` as its id.
  static blob address_of(address peer, const fabric::endpoint& like);

  /// Fills the oldest receive, if there is one.
  void arrive(bytes message);

  /// Completes one of the operations that were held, if there are any.
  void release(std::size_t which, bool has_failed);

  /// While this is set, operations complete only by `release`.
  bool is_holding = false;
  /// What sends, injections and transfers return.
  int refusal = 0;
  /// What `fi_recv` and `fi_cq_read` return, unless these are 0.
  int receive_refusal = 0;
  int queue_refusal = 0;
  /// Is shown each message that leaves.
  std::function<void(address to, bytes message)> on_send;

  time_point now{std::chrono::hours{1}};
  /// Passes at each reading of the clock.
  duration tick{};

 private:
  friend struct mock_calls;

  struct operation {
    void* context = nullptr;
    std::span<std::byte> memory;
    fi_addr_t peer = FI_ADDR_NOTAVAIL;
    bool has_failed = false;
  };

  void start(const operation& started);
  void complete(const operation& done);

  bool is_like_verbs_;
  fid_fabric fabric_{};
  fid_domain domain_{};
  fid_cq queue_{};
  fid_av table_{};
  fid_ep endpoint_{};
  std::deque<fid_mr> registrations_;
  std::vector<address> addresses_;
  std::deque<operation> receives_;
  std::vector<operation> held_;
  std::deque<operation> completed_;
  /// The buffers of receives, whose ends are poisoned while they hold a message.
  std::vector<std::span<std::byte>> poisoned_;
};

}  // namespace odeon::fuzz
