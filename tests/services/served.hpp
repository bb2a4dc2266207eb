#pragma once

#include <odeon/runtime/status.hpp>

#include "support/simulated.hpp"

/// A simulated server, and jobs beside it that are its clients.
namespace odeon::test {

inline constexpr std::string_view service_address = "node7:7400";

using put_atom = caf::put_atom;
using echo_atom = caf::atom_constant<caf::atom("echo")>;
using hold_atom = caf::atom_constant<caf::atom("hold")>;
using wait_atom = caf::atom_constant<caf::atom("wait")>;
using drop_atom = caf::atom_constant<caf::atom("drop")>;
using throw_atom = caf::atom_constant<caf::atom("throw")>;
using quit_atom = caf::atom_constant<caf::atom("quit")>;

struct clerk_state {
  int sum = 0;
  std::vector<caf::response_promise> held;
};

inline task<int> answer_after(runtime& rt, int milliseconds) {
  co_await rt.sleep(milliseconds * 1ms);
  co_return milliseconds;
}

inline caf::behavior clerk(caf::stateful_actor<clerk_state>* self) {
  return {
      [](int number) { return number + 1; },
      [](echo_atom, std::string& text) { return std::move(text); },
      [](echo_atom, const caf::actor& handle) { return handle; },
      [self](put_atom, int number) { self->state.sum += number; },
      [self](caf::get_atom) { return self->state.sum; },
      [](caf::get_atom, std::uint64_t size) { return std::string(size, 'x'); },
      [self](hold_atom) { return self->state.held.emplace_back(self->make_response_promise()); },
      [self](wait_atom, int time) { return respond(self, answer_after(runtime_of(self), time)); },
      [self](caf::forward_atom, const caf::actor& other, int number) {
        return self->delegate(other, number);
      },
      // It adds one for each that is refused.
      [self](caf::ping_atom, const caf::actor& other, int count) {
        for (; count > 0; --count)
          self->request(other, caf::infinite, 0)
              .then([](int) {},
                    [self](const caf::error& cause) {
                      self->state.sum += cause == errc::overloaded ? 1 : 0;
                    });
      },
      [self](drop_atom) { return self->make_response_promise(); },
      [](throw_atom) { throw std::runtime_error{"negative density"}; },
      [self](caf::spawn_atom) { return self->spawn(clerk); },
      [self](quit_atom) { self->quit(caf::sec::runtime_error); }};
}

/// It takes one text in that time, and counts them.
inline caf::behavior plodder(caf::event_based_actor* self, duration pace, int* taken) {
  self->set_default_handler(caf::skip);
  return {[=](const std::string&) {
    self->become(caf::keep_behavior, [self](caf::tick_atom) { self->unbecome(); });
    self->delayed_send(self, pace, caf::tick_atom_v);
    return ++*taken;
  }};
}

/// As "slow", on the last rank.
inline rank_body publish_plodder(duration pace, int& taken) {
  return [pace, &taken](runtime& rt) -> task<> {
    if (rt.rank() == rt.size() - 1) rt.publish("slow", rt.system().spawn(plodder, pace, &taken));
    co_return;
  };
}

class served {
 public:
  /// Each rank publishes a clerk as "clerk N", and runs `prepare` before it listens.
  explicit served(const testing::cluster_options& options = {.ranks = 1}, rank_body prepare = {})
      : prepare_{std::move(prepare)}, seed_{options.seed}, job_{options} {
    start();
  }

  ~served() {
    clients_.clear();
    if (const auto ended = job_.outcome();
        ended && !*ended && ended->error().code() != errc::peer_lost)
      BOOST_ERROR("the server failed: " << ended->error().what());
  }
  served(const served&) = delete;
  served& operator=(const served&) = delete;

  testing::cluster* operator->() noexcept { return &job_; }

  /// It kills any earlier life.
  void start() {
    job_.start([this](runtime& rt) -> task<int> {
      rt.publish("clerk " + std::to_string(rt.rank()), rt.system().spawn(clerk));
      if (prepare_) co_await prepare_(rt);
      co_await rt.listen(service_address);
      co_await rt.serve();
      co_return 0;
    });
  }

  /// It runs whenever the server or another client does.
  testing::cluster& begin_client(const rank_body& body, const config& settings = {}) {
    testing::cluster& made = *clients_.emplace_back(std::make_unique<testing::cluster>(
        testing::cluster_options{.ranks = 1, .seed = ++seed_, .settings = settings}, job_));
    made.start([body](runtime& rt) -> task<int> {
      co_await body(rt);
      co_return 0;
    });
    return made;
  }

  static void finish(testing::cluster& job) {
    const result<int> ended = job.wait(10min);
    BOOST_TEST(static_cast<bool>(ended), (ended ? "" : ended.error().what()));
  }

  void run_client(const rank_body& body, const config& settings = {}) {
    finish(begin_client(body, settings));
  }

  /// Through a new client, which also shows that the server still serves.
  job_status status() {
    job_status seen;
    run_client([&](runtime& rt) -> task<> {
      const server other = co_await rt.connect(service_address);
      seen = co_await other.status();
    });
    return seen;
  }

  void stop() {
    job_.at(last_rank()).stop_serving();
    finish(job_);
  }

 private:
  int last_rank() { return job_.at(0).size() - 1; }

  rank_body prepare_;
  std::uint64_t seed_;
  testing::cluster job_;
  std::vector<std::unique_ptr<testing::cluster>> clients_;
};

struct session {
  server other;
  caf::actor clerk;
};

inline task<session> open_session(runtime& rt, int rank = 0) {
  const server other = co_await rt.connect(service_address);
  const std::string name = "clerk " + std::to_string(rank);
  const caf::actor found = co_await other.lookup(name);
  co_return session{other, found};
}

/// Gives the reason of the actor's end.
inline future<std::string> end_of(runtime& rt, const caf::actor& watched) {
  const caf::actor watcher = rt.system().spawn([watched](caf::event_based_actor* self) {
    return caf::behavior{[self, watched](caf::get_atom) {
      caf::response_promise answer = self->make_response_promise();
      self->set_down_handler([self, answer, watched](const caf::down_msg& down) {
        caf::response_promise{answer}.deliver(down.source == watched ? to_string(down.reason)
                                                                     : "another actor");
        self->quit();
      });
      self->monitor(watched);
      return answer;
    }};
  });
  return rt.request<std::string>(watcher, caf::get_atom_v);
}

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace odeon::test
