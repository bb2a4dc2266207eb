// A program with actors and an application of its own, for the scripts beside it.

#include <caf/event_based_actor.hpp>
#include <odeon/scenario.hpp>

#include "solver.hpp"

namespace {

struct discount {
  int percent;
};

ODEON_MESSAGE(discount, "test.discount")

discount make_discount(int percent) {
  return {percent};
}

class tally final : public caf::event_based_actor {
 public:
  tally(caf::actor_config& settings, std::string goods, int count)
      : caf::event_based_actor{settings}, goods_{std::move(goods)}, count_{count} {}

  caf::behavior make_behavior() override {
    return {[this](caf::add_atom, int more) { count_ += more; },
            [this](discount less) { count_ -= count_ * less.percent / 100; },
            [this](caf::get_atom) { return std::tuple{goods_, count_}; }};
  }

 private:
  std::string goods_;
  int count_;
};

caf::behavior forwarder(caf::event_based_actor* self, const caf::actor& target) {
  return {[self, target](int number) { return self->delegate(target, number); }};
}

caf::behavior crasher(caf::event_based_actor*) {
  return {[](int) { std::abort(); }};
}

/// Its checksum is that of `odeon-heat --size 6,7,8 --steps 6`.
odeon::task<int> diffuse(odeon::runtime& rt) {
  const heat::problem posed{.size = {6, 7, 8}, .steps = 6, .output = rt.args()[0], .every = 2};
  const std::uint64_t checksum = co_await heat::solve(rt, posed);
  co_return checksum == 0xb7c34278b2753d30 ? 0 : 1;
}

odeon::task<int> deadlock(odeon::runtime& rt) {
  if (rt.rank() == 0) co_await rt.world().barrier();
  const odeon::promise<> never;
  co_await never.get_future();
  co_return 0;
}

odeon::task<int> grumble(odeon::runtime& rt) {
  co_await rt.world().barrier();
  co_return 3;
}

}  // namespace

int main(int argc, char** argv) {
  odeon::scenario::cast own;
  own.add_actor<tally, std::string, int>("tally");
  own.add_actor("forwarder", forwarder);
  own.add_actor("crasher", crasher);
  own.add_value("discount", make_discount);
  own.add_application("heat", diffuse);
  own.add_application("deadlock", deadlock);
  own.add_application("grumble", grumble);
  return odeon::scenario::run(argc, argv, own);
}
