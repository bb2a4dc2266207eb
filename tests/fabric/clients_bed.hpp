#pragma once

#include <string>

#include "fabric/testbed.hpp"

namespace odeon::fabric::test {

/// A guarded endpoint that listens, as a service has one. Clients dial it by `tcp`, or on `sim`,
/// and may then move to the transport under test.
struct front_bed : testbed {
  static constexpr tag label = 7;

  /// A client, and the numbers that the two ends have for each other.
  struct visitor {
    endpoint& here;
    completion_queue& inbox;
    peer_id to_front;
    peer_id number;
  };

  explicit front_bed(std::string kind, std::size_t max_backlog = endpoint_options{}.max_backlog);

  [[nodiscard]] endpoint_options client_options();
  /// One that has dialled and was accepted, and no more.
  visitor dial();
  /// One that is trusted, on the transport under test.
  visitor admit();
  /// Returns once a message has gone each way.
  void chat(const visitor& with);
  /// The next completion must be the loss of that peer. Returns its cause.
  result<> loss_of(peer_id peer, completion_queue& queue);

  completion_queue& inbox = new_queue();
  endpoint& front;
  std::string name;
};

}  // namespace odeon::fabric::test

#define ODEON_FRONT_CASE_ON(name, label, transport) \
  BOOST_AUTO_TEST_CASE(name##_on_##label) {         \
    name(transport);                                \
  }

/// A case for each transport that listens and dials. The body that follows gets `kind`.
#define ODEON_DIAL_CONTRACT(name)       \
  static void name(const std::string&); \
  ODEON_FRONT_CASE_ON(name, tcp, "tcp") \
  ODEON_FRONT_CASE_ON(name, sim, "sim") \
  static void name(const std::string& kind)

/// The same for each that a client may use.
#define ODEON_FRONT_CONTRACT(name)                 \
  static void name(const std::string&);            \
  ODEON_FRONT_CASE_ON(name, shm, "shm")            \
  ODEON_FRONT_CASE_ON(name, ofi, ofi_under_test()) \
  ODEON_DIAL_CONTRACT(name)
