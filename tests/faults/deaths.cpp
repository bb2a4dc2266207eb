// Ranks that die, stop or compute. Each survivor prints the team that is left.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <csignal>

#include "probe.hpp"

namespace odeon::test {
namespace {

constexpr std::size_t one_mib = std::size_t{1} << 20;

/// The second argument names the rank.
int victim_of(runtime& rt) {
  return std::stoi(rt.args()[1]);
}

task<> report_survivors(runtime& rt) {
  const team alive = co_await rt.world().shrink();
  const std::vector<int> ranks = co_await alive.allgather(rt.rank());
  expect(rt.lost_ranks() == std::vector{victim_of(rt)});
  fmt::print("{}\n", fmt::join(ranks, " "));
}

/// Every rank repeats `step` against the victim, and the victim against its neighbour, until the
/// victim is killed in the middle of that.
template <class Step>
task<> repeat_until_loss(runtime& rt, Step step) {
  const int victim = victim_of(rt);
  const int target = rt.rank() == victim ? (victim + 1) % rt.size() : victim;
  std::jthread killer;
  for (int round = 0;; ++round) {
    if (round == 3 && rt.rank() == victim)
      killer = std::jthread{[pause = std::chrono::microseconds{rt.random() % 20'000}] {
        std::this_thread::sleep_for(pause);
        ::kill(::getpid(), SIGKILL);
      }};
    const future<> stepped = start(step(target));
    const result<> outcome = co_await stepped.result();
    if (outcome) continue;
    if (outcome.error().code() != errc::peer_lost) throw error{outcome.error()};
    break;
  }
  co_await report_survivors(rt);
}

task<> killed_in_rpcs(runtime& rt) {
  const std::vector<char> large(5 * one_mib);
  const auto step = [&](int target) -> task<> {
    promise<> all;
    for (int call = 0; call < 100; ++call) rt.rpc(target, [](int) {}, call, all);
    rt.rpc(target, [](const std::vector<char>&) {}, large, all);
    co_await all.finalize();
  };
  co_await repeat_until_loss(rt, step);
}

task<> killed_in_puts(runtime& rt) {
  // One kind is mapped on shm, and the other is not.
  std::vector<char> plain(one_mib);
  const registration<char> registered = rt.register_memory(plain);
  const auto segments = co_await rt.world().allgather(rt.allocate<char>(one_mib));
  const auto buffers = co_await rt.world().allgather(registered.pointer());
  // Or the victim could die while a slow rank still gathers.
  co_await rt.quiesce();
  const std::vector<char> source(one_mib);
  const auto step = [&](int target) -> task<> {
    promise<> all;
    for (int count = 0; count < 4; ++count)
      for (const auto* places : {&segments, &buffers})
        rt.put(source, (*places)[static_cast<std::size_t>(target)], all);
    co_await all.finalize();
  };
  co_await repeat_until_loss(rt, step);
}

task<> killed_in_transfers(runtime& rt) {
  const std::vector<char> source(6 * one_mib);
  std::map<int, std::vector<char>> inboxes;
  // The victim takes part in the transfers of every other rank.
  const auto step = [&](int target) -> task<> {
    promise<> all;
    for (int other = 0; other < rt.size(); ++other) {
      if (other == rt.rank() || (other != target && rt.rank() != victim_of(rt))) continue;
      inboxes[other].resize(source.size());
      rt.send_bulk(other, 0, source).done(all);
      rt.receive_bulk(other, 0, inboxes[other]).done(all);
    }
    co_await all.finalize();
  };
  co_await repeat_until_loss(rt, step);
}

task<> killed_in_collectives(runtime& rt) {
  const auto exchange = [&]() -> task<> {
    const int sum = co_await rt.world().allreduce(1, std::plus<>{});
    expect(sum == rt.size());
    const std::vector<int> own(static_cast<std::size_t>(rt.size()), rt.rank());
    const std::vector<int> parts = co_await rt.world().alltoallv(own);
    expect(std::ranges::equal(parts, std::views::iota(0, rt.size())));
  };
  // A collective may fail on some survivors only, and `quiesce` needs them all. The split gives all
  // the same outcome, so they leave in the same round.
  const auto step = [&](int) -> task<> {
    const future<> exchanged = start(exchange());
    const result<> outcome = co_await exchanged.result();
    if (!outcome && outcome.error().code() != errc::peer_lost) throw error{outcome.error()};
    co_await rt.quiesce();
    const team everyone = co_await rt.world().split(0, 0);
    expect(outcome && everyone.size() == rt.size());
  };
  co_await repeat_until_loss(rt, step);
}

/// Only silence tells. If it `Returns`, the victim is woken once the others have gone on.
template <bool Returns>
task<> stopped(runtime& rt) {
  const int victim = victim_of(rt);
  const pid_t process = co_await rt.world().broadcast(::getpid(), victim);
  co_await rt.quiesce();
  if (rt.rank() == victim) {
    ::kill(process, SIGSTOP);
    co_await rt.sleep(1min);
  }
  const result<> met = co_await rt.world().barrier().result();
  expect(!met && met.error().code() == errc::peer_lost);
  co_await report_survivors(rt);
  if (!Returns) co_return;
  ::kill(process, SIGCONT);
  while (::kill(process, 0) == 0) co_await rt.sleep(10ms);
}

/// The victim stops while it dismisses its actors, when the others only wait for it to leave.
task<> stopped_on_the_way_out(runtime& rt) {
  if (rt.rank() != victim_of(rt)) co_return;
  rt.system().spawn([](caf::event_based_actor* self) -> caf::behavior {
    self->set_exit_handler([](const caf::exit_msg&) {
      std::this_thread::sleep_for(200ms);
      ::kill(::getpid(), SIGSTOP);
    });
    return {[itself = caf::actor{self}](int) {}};
  });
}

/// The last rank makes no progress for as many seconds as the second argument says, while calls,
/// a channel and a collective wait for it.
task<> computes(runtime& rt) {
  const int last = rt.size() - 1;
  const subscription inbox = rt.subscribe(0, on(rt.master(), [](const tagged_message&) {}));
  const channel line = co_await rt.open_channel(last, qos::ack{});
  co_await rt.world().barrier();
  if (rt.rank() == last) {
    const auto end =
        std::chrono::steady_clock::now() + std::chrono::seconds{std::stoi(rt.args()[1])};
    while (std::chrono::steady_clock::now() < end) std::this_thread::yield();
  }
  promise<> all;
  rt.rpc(last, [] {}, all);
  line.send(0, 0, all);
  rt.world().barrier(all);
  co_await all.finalize();
  co_await rt.quiesce();
  expect(rt.lost_ranks().empty());
}

}  // namespace

situations death_situations() {
  return {{"killed_in_rpcs", killed_in_rpcs},
          {"killed_in_puts", killed_in_puts},
          {"killed_in_transfers", killed_in_transfers},
          {"killed_in_collectives", killed_in_collectives},
          {"stopped", stopped<false>},
          {"stopped_and_woken", stopped<true>},
          {"stopped_on_the_way_out", stopped_on_the_way_out},
          {"computes", computes}};
}

}  // namespace odeon::test
