#pragma once

#include <sys/resource.h>

#include <boost/test/unit_test.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "odeon/fabric/endpoint.hpp"
#include "odeon/fabric/sim_network.hpp"
#include "support/footprint.hpp"

namespace odeon {

inline std::ostream& boost_test_print_type(std::ostream& stream, errc code) {
  return stream << to_string(code);
}

namespace fabric {

inline std::ostream& boost_test_print_type(std::ostream& stream, event kind) {
  return stream << static_cast<int>(kind);
}

}  // namespace fabric
}  // namespace odeon

namespace odeon::fabric::test {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;
/// More than any transport takes while its receiver is not polling.
inline constexpr std::size_t beyond_any_ring = 16 * mib;
/// After this, a test that waits for an event fails.
inline constexpr duration patience = std::chrono::seconds{60};

/// From `ODEON_TEST_SEED`, or else random. It is printed.
std::uint64_t draw_seed();

/// `ofi:tcp` on the loopback interface, or `ofi:verbs` on the device that `ODEON_TEST_VERBS` names.
const char* ofi_under_test();

/// Stands for a transport in a `testbed`: `sim`, as datagrams with every kind of fault.
inline constexpr const char* lossy_sim = "lossy sim";

/// Stands for `tcp` with `tcp_by_address`.
inline constexpr const char* addressed_tcp = "tcp by address";

/// Bytes that differ with `salt`, and from place to place.
std::vector<std::byte> pattern(std::size_t size, std::uint64_t salt = 0);
bool is_pattern(bytes contents, std::size_t size, std::uint64_t salt = 0);

template <class T>
bool failed_with(const result<T>& outcome, errc code, std::string_view mentioning = {}) {
  return !outcome && outcome.error().code() == code &&
         std::string_view{outcome.error().what()}.find(mentioning) != std::string_view::npos;
}

/// Drives one endpoint, asleep whenever it is idle. So a lost wake-up fails the test.
void sleep_until(endpoint& driven, const std::function<bool()>& is_done);

/// Endpoints on one transport, driven by the calling thread.
class testbed {
 public:
  /// `kind` is a transport's name, `lossy_sim` or `addressed_tcp`. Datagrams are repaired.
  explicit testbed(std::string kind, std::uint64_t seed = draw_seed());

  [[nodiscard]] const std::string& kind() const noexcept { return kind_; }
  [[nodiscard]] const std::string& transport() const noexcept { return transport_; }
  [[nodiscard]] std::uint64_t seed() const noexcept { return seed_; }
  [[nodiscard]] sim_network& network() noexcept { return network_; }

  /// For this transport.
  [[nodiscard]] endpoint_options options();
  endpoint& open(const endpoint_options& options);
  endpoint& open() { return open(options()); }
  void close(const endpoint& closing);

  /// The numbers that two endpoints have for each other.
  struct joined {
    peer_id there;
    peer_id back;
  };
  /// By a connection on a `tcp` that dials, and else by their addresses.
  joined join(endpoint& from, endpoint& to);

  /// A queue that outlives the endpoints.
  completion_queue& new_queue() { return queues_.emplace_back(); }

  void drive_until(const std::function<bool()>& is_done);
  completion next(completion_queue& queue);

 private:
  std::string kind_;
  std::string transport_;
  std::uint64_t seed_;
  sim_network network_;
  std::deque<completion_queue> queues_;
  std::vector<std::unique_ptr<endpoint>> endpoints_;
};

/// Two endpoints that know each other. On `self`, they are one and the same.
struct two_ends : testbed {
  explicit two_ends(std::string kind);

  /// Returns once all that `a` has sent so far has arrived.
  void fence();

  endpoint& a;
  endpoint& b;
  joined numbers = join(a, b);
  peer_id to_b = numbers.there;
  peer_id to_a = numbers.back;
  completion_queue& sent = new_queue();
  completion_queue& inbox = new_queue();
};

using odeon::test::heap_bytes;
using odeon::test::open_descriptors;

/// Lets this process open no more descriptors.
class no_descriptors_left {
 public:
  /// `ppoll` takes no more descriptors than the limit, so a sleeper needs some `kept`.
  explicit no_descriptors_left(rlim_t kept = 0) {
    ::getrlimit(RLIMIT_NOFILE, &before_);
    const rlimit none{kept, before_.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &none);
  }
  no_descriptors_left(const no_descriptors_left&) = delete;
  no_descriptors_left& operator=(const no_descriptors_left&) = delete;
  ~no_descriptors_left() { ::setrlimit(RLIMIT_NOFILE, &before_); }

 private:
  rlimit before_{};
};

}  // namespace odeon::fabric::test

#define ODEON_CASE_ON(name, label, transport) \
  BOOST_AUTO_TEST_CASE(name##_on_##label) {   \
    two_ends ends{transport};                 \
    name(ends);                               \
  }

/// A case for each transport that reaches another endpoint by its address. The body that follows
/// gets `ends`.
#define ODEON_ADDRESS_CONTRACT(name)                \
  static void name(two_ends&);                      \
  ODEON_CASE_ON(name, shm, "shm")                   \
  ODEON_CASE_ON(name, ofi, ofi_under_test())        \
  ODEON_CASE_ON(name, addressed_tcp, addressed_tcp) \
  ODEON_CASE_ON(name, udp, "ofi:udp")               \
  ODEON_CASE_ON(name, sim, "sim")                   \
  ODEON_CASE_ON(name, lossy_sim, lossy_sim)         \
  static void name(two_ends& ends)

/// The same, and for `self`.
#define ODEON_ADDRESS_OR_SELF_CONTRACT(name) \
  static void name(two_ends&);               \
  ODEON_CASE_ON(name, self, "self")          \
  ODEON_ADDRESS_CONTRACT(name)

/// The same for each transport that joins two endpoints.
#define ODEON_REMOTE_CONTRACT(name) \
  static void name(two_ends&);      \
  ODEON_CASE_ON(name, tcp, "tcp")   \
  ODEON_ADDRESS_CONTRACT(name)

/// The same for every transport.
#define ODEON_CONTRACT(name)        \
  static void name(two_ends&);      \
  ODEON_CASE_ON(name, self, "self") \
  ODEON_REMOTE_CONTRACT(name)
