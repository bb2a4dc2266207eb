#include "odeon/qos/detail/protocols/link.hpp"

#include <fmt/format.h>

namespace odeon::qos {

std::vector<std::byte> link::greet(const job_key& key) {
  greeted_ = true;
  return write_hello({.from = self_.id,
                      .to = other_.id,
                      .from_incarnation = self_.incarnation,
                      .to_incarnation = other_.incarnation,
                      .soft_limit = sending_.limits().soft},
                     key);
}

result<> link::accept_hello(const hello& greeting) {
  if (greeting.from != other_.id || greeting.from_incarnation != other_.incarnation)
    return error{errc::refused,
                 fmt::format("the hello is not from this incarnation of peer {}", other_.id)};
  if (proven_) return error{errc::refused, fmt::format("peer {} said hello twice", other_.id)};
  proven_ = true;
  receiving_.set_soft_limit(greeting.soft_limit);
  return {};
}

void link::reject(const char* reason) {
  throw error{errc::malformed, reason};
}

}  // namespace odeon::qos
