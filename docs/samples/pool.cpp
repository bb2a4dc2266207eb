// A service that squares numbers on a supervised pool of workers, and a client that checks it.
//
//   odeon run -n 2 ./pool   # prints its address, and serves until SIGTERM
//   ./pool ADDRESS

#include <chrono>
#include <deque>
#include <iostream>
#include <odeon/odeon.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using namespace std::chrono_literals;

constexpr int workers = 3;

/// Each life of a worker joins the pool by itself, so no job goes to one that awaits its restart.
caf::behavior worker(caf::event_based_actor* self, const caf::actor& pool) {
  // Lets the client tell a bad job from other failures, by the error's code.
  self->set_exception_handler([](std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& cause) {
      return odeon::make_error({odeon::errc::invalid_argument, cause.what()});
    }
  });
  self->send(pool, caf::join_atom_v, caf::actor_cast<caf::actor>(self));
  return {[](int number) {
    if (number < 0) throw std::domain_error{"a negative number"};
    return long{number} * number;
  }};
}

struct job {
  int number;
  caf::response_promise answer;
};

struct pool_state {
  std::deque<job> waiting;
  std::deque<caf::actor> idle;
};

void hand_out(caf::stateful_actor<pool_state>* self) {
  auto& [waiting, idle] = self->state;
  for (; !waiting.empty() && !idle.empty(); waiting.pop_front(), idle.pop_front()) {
    self->request(idle.front(), caf::infinite, waiting.front().number)
        .then(
            [self, hand = idle.front(), answer = waiting.front().answer](long square) mutable {
              answer.deliver(square);
              self->send(self, caf::join_atom_v, hand);
            },
            [answer = waiting.front().answer](caf::error& why) mutable { answer.deliver(why); });
  }
}

caf::behavior dispatcher(caf::stateful_actor<pool_state>* self) {
  return {[self](int number) {
            self->state.waiting.push_back({number, self->make_response_promise()});
            hand_out(self);
          },
          [self](caf::join_atom, const caf::actor& hand) {
            self->state.idle.push_back(hand);
            hand_out(self);
          }};
}

odeon::task<int> serve(odeon::runtime& rt) {
  odeon::supervisor boss{rt, {.max_restarts = 100, .max_pause = 100ms}};
  if (rt.rank() == 0) {
    const caf::actor pool = rt.system().spawn(dispatcher);
    for (int i = 0; i < workers; ++i) {
      const std::string name = "worker-" + std::to_string(i);
      co_await boss.spawn<worker>({.name = name, .rank = i % rt.size()}, pool);
    }
    rt.publish("pool", pool);
    // If the supervisor gives up there are no workers, so the service stops too.
    boss.ended(odeon::on(rt.master(), [&rt](const odeon::result<>&) { rt.stop_serving(); }));
  }
  const std::string address = co_await rt.listen("127.0.0.1:0");
  if (rt.rank() == 0) std::cout << address << '\n' << std::flush;
  co_await rt.serve();
  co_await boss.stop();
  const odeon::result<> end = co_await boss.ended().result();
  co_return end ? 0 : 1;
}

odeon::task<int> check(odeon::runtime& rt, std::string address) {
  const odeon::server server = co_await rt.connect(address);
  const caf::actor pool = co_await server.lookup("pool");

  // More jobs fail than there are workers, so the last answers come from restarted ones.
  int answered = 0;
  int failed = 0;
  constexpr int rounds = 2 * workers;
  const odeon::options patience{.deadline = 5s};
  for (int round = 1; round <= rounds; ++round) {
    const odeon::result<long> bad = co_await rt.request<long>(pool, -round, patience).result();
    failed += !bad && bad.error().code() == odeon::errc::invalid_argument;
    const long square = co_await rt.request<long>(pool, round, patience);
    answered += square == long{round} * round;
  }
  std::cout << failed << " bad jobs failed, and " << answered << " later ones were answered\n";
  const bool is_right = failed == rounds && answered == rounds;
  co_return is_right ? 0 : 1;
}

odeon::task<int> app(odeon::runtime& rt) {
  return rt.args().empty() ? serve(rt) : check(rt, rt.args().front());
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, app);
}
