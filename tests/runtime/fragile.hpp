#pragma once

#include "support/simulated.hpp"

/// An actor and functions that fail on request.
namespace odeon::test {

using fail_atom = caf::atom_constant<caf::atom("fail")>;
using drop_atom = caf::atom_constant<caf::atom("drop")>;
using keep_atom = caf::atom_constant<caf::atom("keep")>;

inline task<> throw_in_task(runtime& rt) {
  co_await rt.sleep(1ms);
  throw std::runtime_error{"negative density"};
}

/// A class, since its members outlive its end.
class fragile final : public caf::event_based_actor {
 public:
  using event_based_actor::event_based_actor;
  [[nodiscard]] const char* name() const override { return "fragile"; }

  caf::behavior make_behavior() override {
    return {[](int number) { return number + 1; },
            [](fail_atom) -> int { throw std::runtime_error{"negative density"}; },
            [this](fail_atom, int) { return respond(this, throw_in_task(runtime_of(this))); },
            [this](drop_atom) { return make_response_promise(); },
            [this](keep_atom, std::uintptr_t place) {
              return *reinterpret_cast<caf::response_promise*>(place) = make_response_promise();
            },
            [this](caf::forward_atom, const caf::actor& next) {
              const auto passed = delegate(next, 1);
              quit();
              return passed;
            },
            [this](caf::close_atom) { quit(caf::sec::runtime_error); }};
  }
};

/// The job's outcome, when rank 0 does that with an actor on rank 1.
inline result<int> with_fragile(const std::function<task<>(runtime&, caf::actor)>& body,
                                std::uint64_t seed = 0) {
  return try_job({.seed = seed}, [&](runtime& rt) -> task<> {
    if (rt.rank() != 0) co_return;
    const caf::actor other = co_await rt.spawn_on<fragile>(1);
    co_await body(rt, other);
  });
}

inline void check_success(const result<int>& ended) {
  BOOST_TEST(static_cast<bool>(ended), (ended ? "" : ended.error().what()));
}

inline int throw_plainly() {
  throw std::runtime_error{"negative density"};
}

}  // namespace odeon::test
