// The actors come before Odeon's headers, as they would in a program that already had them.
#include <caf/all.hpp>
#include <list>

namespace {

struct order {
  std::string item;
  std::vector<double> prices;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& f, order& x) {
  return f(caf::meta::type_name("order"), x.item, x.prices);
}

struct local_only {
  int value = 0;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& f, local_only& x) {
  return f(x.value);
}

using calculator = caf::typed_actor<caf::replies_to<caf::add_atom, int, int>::with<int>,
                                    caf::replies_to<caf::get_atom>::with<std::string, double>>;

calculator::behavior_type calculate(calculator::pointer, int bias) {
  return {[bias](caf::add_atom, int left, int right) { return left + right + bias; },
          [](caf::get_atom) -> caf::result<std::string, double> { return {"half", 0.5}; }};
}

caf::behavior shop(caf::event_based_actor* self) {
  return {[](const order& sent) { return std::list<order>{sent, sent}; },
          [](const std::list<int>& numbers) { return numbers.back(); },
          [](caf::get_atom) { return local_only{}; },
          [](caf::delete_atom) -> int { throw std::runtime_error{"expected by the test"}; },
          [self](const calculator& helper, int value) {
            return self->delegate(helper, caf::add_atom_v, value, 1);
          }};
}

class recorder : public caf::event_based_actor {
 public:
  using event_based_actor::event_based_actor;

  caf::behavior make_behavior() override {
    return {[this](int number, const std::string&) { seen_.push_back(number); },
            [this](caf::get_atom) { return seen_; }};
  }

 private:
  std::vector<int> seen_;
};

}  // namespace

#include <numeric>

#include "support/simulated.hpp"

ODEON_MESSAGE(order, "test.messaging.order")

namespace odeon::test {

BOOST_AUTO_TEST_SUITE(messaging)

BOOST_AUTO_TEST_CASE(typed_actors_answer_across_ranks) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const calculator remote = co_await rt.spawn_on<calculate>(1, 100);
    BOOST_TEST((remote.node() != rt.system().node()));
    int sum = 0;
    rt.system().spawn([&](caf::event_based_actor* self) {
      self->request(remote, 1s, caf::add_atom_v, 2, 3).then([&](int value) { sum = value; });
    });
    const auto [text, half] =
        co_await rt.request<std::tuple<std::string, double>>(remote, caf::get_atom_v);
    BOOST_TEST((text == "half" && half == 0.5));
    co_await rt.sleep(1ms);
    BOOST_TEST(sum == 105);
  });
}

BOOST_AUTO_TEST_CASE(users_types_and_containers_travel) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const caf::actor remote = co_await rt.spawn_on<shop>(1);
    const order sent{"tea", {1.5, -0.0}};
    const auto copies = co_await rt.request<std::list<order>>(remote, sent);
    BOOST_TEST((copies.size() == 2 && copies.back().item == "tea" &&
                std::signbit(copies.back().prices.at(1))));
    const std::list<int> numbers{1, 2, 3};
    BOOST_TEST(co_await rt.request<int>(remote, numbers) == 3);
  });
}

BOOST_AUTO_TEST_CASE(a_request_is_delegated_to_a_third_rank) {
  simulate_first({.ranks = 3}, [](runtime& rt) -> task<> {
    const caf::actor front = co_await rt.spawn_on<shop>(1);
    for (const int helper_rank : {0, 1, 2}) {
      const calculator helper = co_await rt.spawn_on<calculate>(helper_rank, helper_rank);
      BOOST_TEST(co_await rt.request<int>(front, helper, 10) == 11 + helper_rank);
    }
  });
}

BOOST_AUTO_TEST_CASE(a_handle_is_the_same_by_any_route) {
  simulate_first({.ranks = 3}, [](runtime& rt) -> task<> {
    const auto echo = [](caf::actor handle) { return handle; };
    for (const int owner : {0, 1}) {
      const caf::actor handle = co_await rt.spawn_on<shop>(owner);
      for (const int via : {0, 1, 2}) {
        const caf::actor back = co_await rt.rpc(via, echo, handle);
        BOOST_TEST(back.operator->() == handle.operator->());
      }
    }
    BOOST_TEST(!co_await rt.rpc(1, echo, caf::actor{}));
  });
}

BOOST_AUTO_TEST_CASE(messages_keep_their_order_whatever_their_size) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    simulate_first({.seed = seed}, [](runtime& rt) -> task<> {
      const caf::actor remote = co_await rt.spawn_on<recorder>(1);
      std::vector<int> sent(300);
      std::iota(sent.begin(), sent.end(), 0);
      for (const int number : sent) {
        const std::string ballast(std::size_t{1} << rt.random() % 20, 'x');
        co_await rt.post(remote, number, ballast);
      }
      const auto seen = co_await rt.request<std::vector<int>>(remote, caf::get_atom_v);
      BOOST_TEST(seen == sent, boost::test_tools::per_element());
    });
  }
}

BOOST_AUTO_TEST_CASE(an_urgent_message_passes_those_in_the_mailbox) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const caf::actor log = co_await rt.rpc(1, [](runtime& there) {
      return there.system().spawn([](caf::stateful_actor<std::string>* self) -> caf::behavior {
        return {[self](int digit) { self->state += std::to_string(digit); },
                [self](caf::get_atom) { return self->state; }};
      });
    });
    rt.system().spawn([log](caf::event_based_actor* self) {
      for (int digit = 0; digit < 9; ++digit) self->send(log, digit);
      self->send<caf::message_priority::high>(log, 9);
    });
    co_await rt.sleep(1ms);
    std::string seen = co_await rt.request<std::string>(log, caf::get_atom_v);
    BOOST_TEST(seen.find('9') < 9U);
    std::erase(seen, '9');
    BOOST_TEST(seen == "012345678");
  });
}

BOOST_AUTO_TEST_CASE(what_was_skipped_is_tried_again_after_an_urgent_message) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const caf::actor gate = rt.system().spawn([](caf::event_based_actor* self) -> caf::behavior {
      self->set_default_handler(caf::skip);
      return {[self](int given) { self->become([given](caf::get_atom) { return given; }); }};
    });
    future<int> answer = rt.request<int>(gate, caf::get_atom_v);
    co_await rt.sleep(1ms);
    caf::anon_send<caf::message_priority::high>(gate, 7);
    const int given = co_await std::move(answer);
    BOOST_TEST(given == 7);
  });
}

BOOST_AUTO_TEST_CASE(a_failed_request_names_its_rank_and_cause) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const caf::actor remote = co_await rt.spawn_on<shop>(1);
    const std::list<int> numbers{4};
    check_error(co_await rt.request<double>(remote, numbers).result(), errc::actor_error,
                "request to rank 1: the answer (4) is no double");
    check_error(co_await rt.request(remote, 1.5).result(), errc::actor_error, "unexpected_message");
    check_error(co_await rt.request(remote, local_only{}).result(), errc::unknown_type,
                "local_only cannot cross ranks");
    check_error(co_await rt.request(remote, caf::get_atom_v).result(), errc::unknown_type,
                "local_only cannot cross ranks");
    check_error(co_await rt.request(remote, caf::delete_atom_v).result(), errc::actor_error,
                "request to rank 1: expected by the test");
    check_error(co_await rt.request(remote, numbers).result(), errc::actor_error, "receiver_down");
    check_error(co_await rt.request(caf::actor{}, 1).result(), errc::invalid_argument, "null");
  });
}

BOOST_AUTO_TEST_CASE(an_answer_cancels_its_requests_timeout) {
  simulate_first({}, [](runtime& rt) -> task<> {
    for (const int rank : {0, 1}) {
      const calculator target = co_await rt.spawn_on<calculate>(rank, 0);
      int answers = 0;
      const caf::actor asker =
          rt.system().spawn([&](caf::event_based_actor* self) -> caf::behavior {
            for (int count = 0; count < 250; ++count) {
              self->request(target, 60min, caf::add_atom_v, 1, 1).then([&](int) { ++answers; });
              self->request(target, 60min, caf::add_atom_v, 1, 1).await([&](int) { ++answers; });
            }
            return {[](int) {}};
          });
      co_await rt.sleep(100ms);
      BOOST_TEST(answers == 500);
      BOOST_TEST((co_await statistics_of(rt)).timers == 0U);
    }
  });
}

BOOST_AUTO_TEST_CASE(timeouts_and_delayed_sends_follow_the_clock) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const caf::actor remote = co_await rt.spawn_on<recorder>(1);
    std::vector<std::string> log;
    persona deaf{rt, "deaf"};
    rt.system().spawn([&](caf::event_based_actor* self) -> caf::behavior {
      self->delayed_send(remote, 2s, 7, "");
      self->request(deaf.actor(), 1s, 1)
          .then([](int) {}, [&](caf::error& why) { log.push_back(to_string(why)); });
      return {caf::after(3s) >> [&log, self] {
        log.emplace_back("after");
        self->quit();
      }};
    });
    co_await rt.sleep(1500ms);
    BOOST_TEST((log.size() == 1 && log[0].find("request_timeout") != std::string::npos));
    BOOST_TEST((co_await rt.request<std::vector<int>>(remote, caf::get_atom_v)).empty());
    co_await rt.sleep(3s);
    BOOST_TEST(log.back() == "after");
    BOOST_TEST((co_await rt.request<std::vector<int>>(remote, caf::get_atom_v)).size() == 1U);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
