#include <numeric>
#include <random>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

template <class T>
future<global_ptr<T>> allocate_on(runtime& rt, int rank, std::size_t count) {
  return rt.rpc(rank, [](runtime& there, std::size_t n) { return there.allocate<T>(n); }, count);
}

std::vector<int> counting_from(int first, std::size_t count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// Runs `body(rt, owner)` on rank 0, for its own memory and for a peer's.
template <class Body>
void here_and_there(Body body, const config& settings = {}) {
  for (const int owner : {0, 1})
    simulate_first({.settings = settings}, [&](runtime& rt) { return body(rt, owner); });
}

template <class T>
task<> check_arithmetic(runtime& rt, int owner) {
  const global_atomic<T> word = rt.atomic(co_await allocate_on<T>(rt, owner, 3) + 1);
  co_await word.store(5);
  BOOST_TEST(co_await word.fetch_add(2) == T{5});
  BOOST_TEST(co_await word.compare_exchange(6, 1) == T{7});
  BOOST_TEST(co_await word.compare_exchange(7, 9) == T{7});
  BOOST_TEST(co_await word.fetch_max(12) == T{9});
  BOOST_TEST(co_await word.fetch_min(static_cast<T>(-1)) == T{12});
  BOOST_TEST(co_await word.exchange(6) == std::min(static_cast<T>(-1), T{12}));
  if constexpr (std::integral<T>) {
    co_await word.fetch_and(3);
    co_await word.fetch_or(8);
    co_await word.fetch_xor(12);
  }
  BOOST_TEST(co_await word.load() == T{6});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(global_memory)

BOOST_AUTO_TEST_CASE(what_is_put_is_got) {
  here_and_there([](runtime& rt, int owner) -> task<> {
    for (const std::size_t count : {0U, 1U, 1000U, 3'000'000U}) {
      const global_ptr<int> remote = co_await allocate_on<int>(rt, owner, count + 2);
      const std::vector<int> sent = counting_from(7, count);
      co_await rt.put(sent, remote + 1);
      std::vector<int> back(count + 2, -1);
      co_await rt.get(remote, back);
      BOOST_TEST((back.front() == 0 && back.back() == 0));
      BOOST_TEST(std::ranges::equal(sent, std::span{back}.subspan(1, count)));
      const future<> temporary = rt.put(counting_from(9, count + 1), remote);
      co_await temporary;
      BOOST_TEST(co_await rt.get(remote + count) == 9 + static_cast<int>(count));
    }
  });
}

BOOST_AUTO_TEST_CASE(strides_pick_the_same_elements_as_loops) {
  here_and_there([](runtime& rt, int owner) -> task<> {
    std::mt19937 random{1};
    const std::vector<int> source = counting_from(1, 20 * 20 * 20);
    for (int round = 0; round < 50; ++round) {
      const std::array<std::size_t, 4> n{random() % 9, 1 + random() % 9, 1 + random() % 9,
                                         1 + random() % 2};
      const strided block{{n[0], 400, 81}, {n[1], 20, 9}, {n[2], n[3], 1}};
      std::vector<int> wanted(9 * 9 * 9);
      std::vector<int> wanted_back(source.size());
      for (std::size_t i = 0; i < n[0] * n[1] * n[2]; ++i) {
        const std::array at{i / n[2] / n[1], i / n[2] % n[1], i % n[2]};
        const std::size_t local = at[0] * 400 + at[1] * 20 + at[2] * n[3];
        wanted[at[0] * 81 + at[1] * 9 + at[2]] = wanted_back[local] = source[local];
      }
      const global_ptr<int> remote = co_await allocate_on<int>(rt, owner, wanted.size());
      std::vector<int> whole(wanted.size());
      std::vector<int> back(source.size());
      if (round % 2 == 0) {
        co_await rt.put(source, remote, block);
        co_await rt.get(remote, back, block);
      } else {
        co_await rt.put(source, remote, block, options{.deadline = 1s});
        co_await rt.get(remote, back, options{.deadline = 1s}, block);
      }
      co_await rt.get(remote, whole);
      BOOST_TEST((whole == wanted && back == wanted_back), "round " << round);
    }
  });
}

BOOST_AUTO_TEST_CASE(every_atomic_works_on_every_type) {
  here_and_there([](runtime& rt, int owner) -> task<> {
    co_await check_arithmetic<std::int32_t>(rt, owner);
    co_await check_arithmetic<std::uint32_t>(rt, owner);
    co_await check_arithmetic<std::int64_t>(rt, owner);
    co_await check_arithmetic<std::uint64_t>(rt, owner);
    co_await check_arithmetic<double>(rt, owner);
  });
}

BOOST_AUTO_TEST_CASE(out_of_bounds_is_an_error_and_touches_nothing) {
  here_and_there([](runtime& rt, int owner) -> task<> {
    const global_ptr<int> four = co_await allocate_on<int>(rt, owner, 4);
    std::vector<int> five(5, 1);
    const std::string to = " to rank " + std::to_string(owner) + ": ";
    const auto bounds = errc::out_of_bounds;
    check_error(co_await rt.put(five, four).result(), bounds,
                "put" + to + "20 bytes at offset 0 lie outside an allocation of 16");
    check_error(co_await rt.put(1, four - 1).result(), bounds, "offset -4");
    check_error(co_await rt.put(1, four + (std::uint64_t{1} << 62)).result(), bounds, "put");
    check_error(co_await rt.get(four + 4).result(), bounds, "get" + to);
    check_error(co_await rt.atomic(four + 4).load().result(), bounds, "atomic" + to);
    check_error(co_await rt.put(five, four, strided{{2, 1, 4}}).result(), bounds, "allocation");
    check_error(co_await rt.get(four, five, strided{{2, 5, 1}}).result(), bounds, "local buffer");
    check_error(co_await rt.put(five, four, strided{{2, -1, 1}}).result(), bounds, "negative");
    check_error(co_await rt.put(1, global_ptr<int>{}).result(), errc::invalid_argument,
                "put: the global_ptr is null");
    co_await rt.get(four, std::span{five}.first(4));
    BOOST_TEST((five == std::vector{0, 0, 0, 0, 1}));
  });
}

BOOST_AUTO_TEST_CASE(allocations_are_zeroed_apart_and_bounded) {
  config settings;
  settings.global_memory = 16 << 20;
  simulate({.ranks = 1, .settings = settings}, [](runtime& rt) -> task<> {
    std::mt19937 random{2};
    std::vector<global_ptr<std::size_t>> live(40);
    for (std::size_t round = 0; round < 2000; ++round) {
      const std::size_t index = random() % live.size();
      BOOST_REQUIRE(std::ranges::count(rt.local(live[index]), index + 1) ==
                    std::ssize(live[index]));
      rt.deallocate(live[index]);
      live[index] = rt.allocate<std::size_t>(random() % 10'000);
      BOOST_REQUIRE(std::ranges::count(rt.local(live[index]), 0U) == std::ssize(live[index]));
      std::ranges::fill(rt.local(live[index]), index + 1);
    }
    check_throws([&] { rt.deallocate(live[0] + 1); }, errc::invalid_argument, "did not give");
    for (const auto& each : live) rt.deallocate(each);
    check_throws([&] { rt.deallocate(live[0]); }, errc::invalid_argument, "already free");

    // Every gap has joined its neighbours, so whole mebibytes fill the limit.
    for (int count = 0; count < 16; ++count) static_cast<void>(rt.allocate<char>(1 << 20));
    for (const std::size_t count : {std::size_t{1}, std::size_t{1} << 40, ~std::size_t{0}})
      check_throws([&] { static_cast<void>(rt.allocate<int>(count)); }, errc::out_of_memory,
                   "allocate: ");
    co_return;
  });
}

BOOST_AUTO_TEST_CASE(a_registered_buffer_is_in_reach_until_it_is_withdrawn) {
  simulate_first({}, [](runtime& rt) -> task<> {
    std::vector<int> own(3);
    std::optional registered = rt.register_memory(own);
    const global_ptr<int> pointer = registered->pointer();
    BOOST_TEST(rt.local(pointer + 1).data() == &own[1]);
    const auto write = [](runtime& there, global_ptr<int> to) { return there.put(5, to + 2); };
    co_await rt.rpc(1, write, pointer);
    co_await rt.put(4, pointer);
    BOOST_TEST((own == std::vector{4, 0, 5}));
    registered.reset();
    BOOST_TEST(rt.local(pointer).empty());
    check_error(co_await rt.rpc(1, write, pointer).result(), errc::invalid_argument,
                "put to rank 0");
  });
}

BOOST_AUTO_TEST_CASE(a_pointer_travels_in_an_actors_message) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const caf::actor stepper = co_await rt.rpc(1, [](runtime& there) {
      return there.system().spawn(
          []() -> caf::behavior { return {[](global_ptr<int> at) { return at + 1; }}; });
    });
    const global_ptr<int> own = rt.allocate<int>(2);
    BOOST_TEST((co_await rt.request<global_ptr<int>>(stepper, own) - own == 1));
  });
}

BOOST_AUTO_TEST_CASE(a_put_tells_its_target_once_the_data_is_there) {
  std::vector<std::string> told;
  simulate(2, [&](runtime& rt) -> task<> {
    const global_ptr<int> own = rt.allocate<int>(100'000);
    const auto note = [&rt, &told, own](int last) {
      BOOST_TEST(rt.local(own).back() == last);
      told.push_back(current_persona().name());
    };
    dist<std::function<void(int)>> listener{rt.world(), note};
    rt.master().become({note});
    const auto theirs = co_await rt.world().allreduce(std::pair{own, rt.master().actor()},
                                                      [](auto, auto right) { return right; });
    for (int round = 0; round < 3; ++round) {
      std::vector<int> data(own.size(), round + 1);
      const auto call = [](std::function<void(int)>& to, int last) { to(last); };
      promise<> puts;
      future<> reusable;
      if (rt.rank() == 0) {
        if (round == 0)
          rt.put(data, theirs.first, at_target(call, listener, 1), at_source(reusable), puts);
        if (round == 1)
          rt.put(data, theirs.first, puts, at_source(reusable),
                 at_target(place::scheduler, call, listener, 2));
        if (round == 2)
          rt.put(data, theirs.first, at_source(reusable), at_target(theirs.second, 3), puts);
      }
      co_await reusable;
      std::ranges::fill(data, -1);
      // It waits for the put, and for what that leads to.
      co_await rt.quiesce();
      BOOST_TEST(std::ssize(told) == round + 1);
      BOOST_TEST(puts.finalize().is_ready());
      co_await rt.world().barrier();
    }
  });
  BOOST_TEST((told == std::vector<std::string>{"master", "scheduler", "master"}));
}

BOOST_AUTO_TEST_CASE(an_operation_that_ends_early_leaves_the_callers_buffers_alone) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const global_ptr<int> remote = co_await allocate_on<int>(rt, 1, 1'000'000);
    std::vector<int> data(remote.size(), 3);
    const options soon{.deadline = 1ns};
    check_error(co_await rt.put(data, remote, soon).result(), errc::timed_out, "put");
    std::ranges::fill(data, 4);
    co_await rt.sleep(1s);
    check_error(co_await rt.get(remote, data, soon).result(), errc::timed_out, "get");
    co_await rt.sleep(1s);
    BOOST_TEST(std::ranges::count(data, 4) == std::ssize(data));
    BOOST_TEST(co_await rt.get(remote + (remote.size() - 1)) == 3);

    future<> reusable;
    check_error(
        co_await rt.put(data, remote, at_source(reusable), options{.deadline = 0s}).result(),
        errc::timed_out, "put");
    co_await reusable;
  });
}

BOOST_AUTO_TEST_CASE(a_later_operation_does_not_stand_in_for_an_earlier_one) {
  detail::transfer_count count;
  const auto early = count.begin();
  const auto mark = count.mark();
  count.end(count.begin());
  BOOST_TEST(!count.all_ended_before(mark));
  const auto late = count.begin();
  count.end(early);
  BOOST_TEST((count.all_ended_before(mark) && !count.all_ended_before(count.mark())));
  count.end(late);
  BOOST_TEST(count.all_ended_before(count.mark()));
}

BOOST_AUTO_TEST_CASE(operations_under_way_stop_at_the_hard_limit) {
  simulate_first({.settings = small_limits()}, [](runtime& rt) -> task<> {
    const global_ptr<int> remote = co_await allocate_on<int>(rt, 1, 1);
    promise<> flood;
    for (int count = 0; count < 5000; ++count) rt.put(count, remote, flood);
    check_error(co_await flood.finalize().result(), errc::overloaded, "hard_limit");
    co_await rt.put(1, remote);
  });
}

BOOST_AUTO_TEST_CASE(a_job_that_fails_with_puts_under_way_fails_each_once) {
  int outcomes = 0;
  const std::vector<int> data(1'000'000);
  check_error(try_job({},
                      [&](runtime& rt) -> task<> {
                        const global_ptr<int> remote =
                            co_await allocate_on<int>(rt, 1 - rt.rank(), data.size());
                        if (rt.rank() == 1) co_return;
                        rt.put(data, remote, on(rt.master(), [&](result<> outcome) {
                                 ++outcomes;
                                 check_error(outcome, errc::shutdown, "put to rank 1");
                               }));
                        throw std::runtime_error{"broken"};
                      }),
              errc::exception, "broken");
  BOOST_TEST(outcomes == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
