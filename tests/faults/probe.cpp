#include "probe.hpp"

#include <fmt/format.h>

#include <thread>

namespace odeon::test {

void expect(bool holds, int line, const char* file) {
  if (!holds) throw std::runtime_error{fmt::format("{}:{}: expectation failed", file, line)};
}

future<caf::actor> other_actor(runtime& rt, dist<caf::actor>& actors) {
  return rt.rpc(1 - rt.rank(), [](caf::actor& theirs) { return theirs; }, actors);
}

namespace {

task<> deadlock(runtime& rt) {
  const promise<> never;
  if (rt.rank() == 0) co_await never.get_future();
  co_await rt.world().barrier();
}

task<> callback_waits(runtime& rt) {
  if (rt.rank() == 0) co_await rt.post(1, [](runtime& there) { there.world().barrier().wait(); });
}

struct stubborn_state {
  const char* name = "stubborn";
};

template <bool KeepsItsWorker>
task<> stubborn_actor(runtime& rt) {
  if (rt.rank() == 0) co_return;
  rt.system().spawn([](caf::stateful_actor<stubborn_state>* self) -> caf::behavior {
    self->set_exit_handler([](caf::exit_msg&) {
      if (KeepsItsWorker) std::this_thread::sleep_for(10min);
    });
    self->delayed_send(self, 10min, 0);
    return {[](int) {}};
  });
}

task<> endless_handler(runtime& rt) {
  if (rt.rank() == 0) co_return;
  rt.system().spawn(
      [](caf::stateful_actor<stubborn_state>*) { std::this_thread::sleep_for(10min); });
}

task<int> app(runtime& rt) {
  situations all{{"deadlock", deadlock},
                 {"callback_waits", callback_waits},
                 {"endless_handler", endless_handler},
                 {"stubborn_actor", stubborn_actor<false>},
                 {"blocked_actor", stubborn_actor<true>}};
  all.merge(flood_situations());
  all.merge(thread_situations());
  all.merge(persona_situations());
  all.merge(memory_situations());
  all.merge(death_situations());
  all.merge(stream_situations());
  all.merge(growth_situations());
  all.merge(large_data_situations());
  all.merge(own_thread_situations());
  std::vector<std::string> names;
  // Several, joined by commas, share one start-up.
  for (const auto name : std::views::split(rt.args().front(), ','))
    names.emplace_back(name.begin(), name.end());
  for (const std::string& name : names) co_await all.at(name)(rt);
  co_return 0;
}

}  // namespace
}  // namespace odeon::test

int main(int argc, char** argv) {
  return odeon::run(argc, argv, odeon::test::app);
}
