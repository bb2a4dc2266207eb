#include "odeon/runtime/team.hpp"

#include "teams/collectives.hpp"

namespace odeon {

int team::rank() const noexcept {
  return engine_.host().rank();
}

int team::size() const noexcept {
  return engine_.host().net().settings().size;
}

void team::start(std::unique_ptr<detail::reduction> operation) {
  engine_.start(std::move(operation));
}

detail::dist_table& team::dists() const {
  if (!engine_.on_master()) throw error{errc::misuse, "a dist is made only on the master persona"};
  return dists_;
}

}  // namespace odeon
