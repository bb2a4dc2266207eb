// A service for the tests of real processes. It prints its address, and each rank its id.

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <odeon/odeon.hpp>
#include <thread>

#include "support/footprint.hpp"

namespace {

struct order {
  std::string item;
  int count = 0;

  friend auto inspect(auto& f, order& x) { return f(x.item, x.count); }
};
ODEON_MESSAGE(order, "probe.order")

odeon::task<int> wait(odeon::runtime& rt, int milliseconds) {
  co_await rt.sleep(std::chrono::milliseconds{milliseconds});
  co_return milliseconds;
}

struct tally {
  int texts = 0;
  /// By client, until that has gone.
  std::map<caf::actor_addr, std::vector<caf::response_promise>> held;
};

caf::behavior desk(caf::stateful_actor<tally>* self) {
  odeon::runtime& rt = odeon::runtime_of(self);
  self->set_down_handler(
      [self](const caf::down_msg& down) { self->state.held.erase(down.source); });
  return {
      [](int number) { return number + 1; }, [](std::string& text) { return std::move(text); },
      [](const order& wanted) { return order{wanted.item + "s", 2 * wanted.count}; },
      [self, &rt](caf::tick_atom, int time) { return odeon::respond(self, wait(rt, time)); },
      [self](caf::open_atom) {
        const auto client = caf::actor_cast<caf::actor>(self->current_sender());
        self->monitor(client);
        return self->state.held[client.address()].emplace_back(self->make_response_promise());
      },
      [](caf::get_atom) {
        return fmt::format("{} {}", odeon::test::heap_bytes(), odeon::test::open_descriptors());
      },
      [&rt](caf::update_atom, const std::string& text) { rt.log(odeon::log_level::info, text, 7); },
      [&rt](caf::close_atom) { rt.stop_serving(); },
      [](caf::get_atom, std::uint64_t size) { return std::string(size, 'x'); },
      // It keeps the rank from polling, as a long computation would.
      [](caf::idle_atom) { std::this_thread::sleep_for(std::chrono::seconds{2}); },
      [self](caf::put_atom, const std::string&) { ++self->state.texts; },
      [self](caf::put_atom) { return self->state.texts; }};
}

odeon::task<int> app(odeon::runtime& rt) {
  if (rt.rank() == rt.size() - 1) rt.publish("desk", rt.system().spawn(desk));
  const std::string address = co_await rt.listen();
  fmt::print("{} {} {}\n", rt.rank(), ::getpid(), address);
  if (std::fflush(stdout) != 0) co_return 1;
  co_await rt.serve();
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, app);
}
