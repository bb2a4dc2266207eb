// A program with a runtime inside it, for the tests of embedding and of several hosts:
//   embedded_probe MODE [RANK]
// Each rank prints one line. In the modes that fail, only RANK does, or all if it is not given.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <map>
#include <odeon/odeon.hpp>
#include <stdexcept>
#include <thread>

#include "launch/placement/affinity.hpp"
#include "launch/this_process.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"

#if defined(WITH_MPI)
#include <mpi.h>
#endif

namespace {

constexpr int thread_count = 3;
constexpr int calls_of_a_thread = 100;

/// What outlives a runtime.
std::atomic<int>& tally() {
  static std::atomic<int> count{0};
  return count;
}

odeon::config settings() {
  return *odeon::config::from_environment();
}

int next_of(const odeon::runtime& rt) {
  return (rt.rank() + 1) % rt.size();
}

int sum_of_ranks(odeon::runtime& rt) {
  return rt.world().allreduce(rt.rank(), std::plus<>{}).wait();
}

/// Counts the right answers. Somebody must serve the master meanwhile.
int call_next(odeon::runtime& rt) {
  int right = 0;
  for (int value = 0; value < calls_of_a_thread; ++value) {
    const auto add_rank = [](odeon::runtime& there, int given) { return given + there.rank(); };
    if (rt.rpc(next_of(rt), add_rank, value).wait() == value + next_of(rt)) ++right;
  }
  return right;
}

void progress_until(odeon::runtime& rt, const std::function<bool()>& done) {
  while (!done())
    if (!rt.progress()) std::this_thread::yield();
}

void count_threads(int) {
  const std::size_t threads = odeon::detail::thread_ids().size();
  const std::vector<int> cpus = *odeon::detail::allowed_cpus();
  std::string line;
  {
    odeon::runtime rt{settings()};
    const caf::actor doubler =
        rt.system().spawn([]() -> caf::behavior { return {[](int x) { return 2 * x; }}; });
    line = fmt::format("{} workers, {} threads, answer {}", rt.workers(),
                       odeon::detail::thread_ids().size() - threads,
                       rt.request<int>(doubler, 21).wait());
  }
  fmt::print("{}, {}\n", line, *odeon::detail::allowed_cpus() == cpus ? "unbound" : "bound");
}

void use_threads(int) {
  odeon::runtime rt{settings()};
  std::atomic<int> right{0};
  std::atomic<int> running{thread_count};
  std::vector<std::jthread> threads(thread_count);
  for (std::jthread& each : threads)
    each = std::jthread{[&] {
      right += call_next(rt);
      --running;
    }};
  progress_until(rt, [&] { return running == 0; });
  fmt::print("{} right\n", right.load());
}

#if defined(_OPENMP)
void use_openmp(int) {
  odeon::runtime rt{settings()};
  int right = 0;
  // The first thread, which holds the master, comes to the barrier last.
  std::atomic<int> running{thread_count};
#pragma omp parallel num_threads(thread_count) reduction(+ : right)
  {
#pragma omp for nowait schedule(static, 1)
    for (int share = 0; share < thread_count; ++share) {
      right += call_next(rt);
      --running;
    }
    progress_until(rt, [&] { return running == 0; });
  }
  fmt::print("{} right\n", right);
}
#endif

void hand_over_master(int) {
  odeon::runtime rt{settings()};
  rt.release_master();
  int right = 0;
  std::jthread{[&] {
    const odeon::persona_scope held{rt.master()};
    right = call_next(rt);
  }}.join();
  fmt::print("{} right\n", right);
}

void ask_in_a_burst(int) {
  constexpr int calls = 10'000;
  odeon::runtime rt{settings()};
  std::vector<odeon::future<int>> answers;
  answers.reserve(calls);
  for (int value = 0; value < calls; ++value)
    answers.push_back(rt.rpc(next_of(rt), std::negate<int>{}, value));
  int right = 0;
  for (odeon::future<int>& each : answers)
    if (each.wait() == -right) ++right;
  fmt::print("{} right\n", right);
}

void keep_master_elsewhere(int) {
  odeon::runtime rt{settings()};
  rt.release_master();
  std::thread{[&] {
    const odeon::persona_scope held{rt.master()};
    ++tally();
    progress_until(rt, [] { return false; });
  }}.detach();
  while (tally() == 0) std::this_thread::yield();
}

void start_in_turn(int) {
  std::vector<int> sums;
  for (int turn = 0; turn < 5; ++turn) {
    odeon::runtime rt{settings()};
    sums.push_back(turn % 2 == 0 ? sum_of_ranks(rt) : -1);
  }
  fmt::print("{}\n", fmt::join(sums, " "));
}

void leave_at_once(int) {
  caf::actor survivor;
  {
    odeon::runtime rt{settings()};
    survivor = rt.system().spawn([](caf::event_based_actor* self) -> caf::behavior {
      self->set_exit_handler([self](caf::exit_msg& order) {
        if (order.reason == caf::exit_reason::user_shutdown) tally() += 1000;
        self->quit();
      });
      // It keeps itself alive, so that only the runtime can end it.
      return {[kept = caf::actor_cast<caf::actor>(self)](int) {}};
    });
    rt.request(std::exchange(survivor, nullptr), 0).wait();
    for (int count = 0; count < 100; ++count)
      static_cast<void>(
          rt.post(next_of(rt), [](const std::string&) { ++tally(); }, std::string(10'000, 'x')));
  }
  fmt::print("{}\n", tally().load());
}

odeon::task<> sleep_past_the_end(odeon::runtime& rt) {
  const std::shared_ptr<void> counts_its_end{nullptr, [](void*) { tally() += 10; }};
  ++tally();
  co_await rt.sleep(odeon::duration::max());
}

void leave_a_task(int) {
  {
    odeon::runtime rt{settings()};
    static_cast<void>(rt.fork([&rt] { return sleep_past_the_end(rt); }));
    progress_until(rt, [] { return tally() != 0; });
  }
  fmt::print("{}\n", tally().load());
}

void throw_inside(int chosen) {
  try {
    odeon::runtime rt{settings()};
    if (chosen < 0 || chosen == rt.rank()) throw std::runtime_error{"no more coffee"};
    rt.world().broadcast(0, chosen).wait();
  } catch (const std::runtime_error& failure) {
    fmt::print("caught {}\n", failure.what());
    static_cast<void>(std::fflush(stdout));
  }
  // The others must find out without this process ending.
  if (chosen >= 0) ::pause();
}

odeon::task<> work_on(odeon::runtime& rt, odeon::duration time) {
  co_await rt.sleep(time);
  ++tally();
}

/// The others come to their destructors within `exit_grace`, and their last work ends within
/// another. Together that takes longer than one.
void throw_before_a_slow_end(int chosen) {
  const odeon::duration grace = settings().exit_grace;
  try {
    odeon::runtime rt{settings()};
    rt.world().barrier().wait();
    if (chosen == rt.rank()) throw std::runtime_error{"no more coffee"};
    rt.sleep(grace / 2).wait();
    static_cast<void>(odeon::start(work_on(rt, grace * 3 / 4)));
  } catch (const std::runtime_error& failure) {
    return fmt::print("caught {}\n", failure.what());
  }
  fmt::print("{} done\n", tally().load());
}

void start_wrongly(int chosen) {
  odeon::config wrong = settings();
  if (odeon::runtime{settings()}.rank() == chosen) wrong.workers = -1;
  try {
    const odeon::runtime refused{wrong};
  } catch (const odeon::error& failure) {
    odeon::runtime rt{settings()};
    fmt::print("{}; then {}\n", failure.what(), sum_of_ranks(rt));
  }
}

void show_hosts(int) {
  odeon::runtime rt{settings()};
  odeon::detail::message_engine& net = odeon::detail::actor_rank::of(rt.system()).net();
  std::vector<std::string_view> transports;
  for (int target = 0; target < rt.size(); ++target) {
    const auto measure = [](const std::string& text) { return text.size(); };
    if (rt.rpc(target, measure, std::string(1 << 20, 'x')).wait() != 1 << 20) return;
    const auto& address = net.job().members[static_cast<std::size_t>(target)].address;
    transports.push_back(net.endpoint().transport_of(*net.endpoint().add_peer(address)));
  }
  fmt::print("{}: {}; here {}\n", rt.rank(), fmt::join(transports, " "),
             fmt::join(rt.local_team().allgather(rt.rank()).wait(), " "));
}

#if defined(WITH_MPI)
int sum_by_mpi(int value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

/// First the even and the odd ranks are a job each. Then all find each other through PMIx, as MPI
/// has.
void use_mpi(int) {
  MPI_Init(nullptr, nullptr);
  int world_rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, world_rank, &half);
  odeon::membership members;
  MPI_Comm_rank(half, &members.rank);
  MPI_Comm_size(half, &members.size);
  bool allowed = true;
  members.allgather = [&, caller = std::this_thread::get_id()](auto mine, auto all) {
    odeon::detail::check(allowed && std::this_thread::get_id() == caller,
                         "only the constructor gathers, on its own thread");
    const auto bytes = static_cast<int>(mine.size());
    MPI_Allgather(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, half);
  };

  std::vector sums{sum_by_mpi(1)};
  {
    odeon::runtime rt{settings(), members};
    allowed = false;
    auto under_way = rt.world().allreduce(world_rank, std::plus<>{});
    sums.push_back(sum_by_mpi(2));
    sums.push_back(under_way.wait());
    sums.push_back(call_next(rt));
  }
  {
    odeon::runtime rt{settings()};
    sums.push_back(sum_of_ranks(rt));
  }
  sums.push_back(sum_by_mpi(3));
  MPI_Comm_free(&half);
  MPI_Finalize();
  fmt::print("{}: {}\n", world_rank, fmt::join(sums, " "));
}
#endif

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words{argv, argv + argc};
  std::map<std::string, void (*)(int)> modes{
      {"count", count_threads},        {"threads", use_threads},
      {"hand_over", hand_over_master}, {"burst", ask_in_a_burst},
      {"keep", keep_master_elsewhere}, {"turns", start_in_turn},
      {"leave", leave_at_once},        {"throw", throw_inside},
      {"wrong", start_wrongly},        {"hosts", show_hosts},
      {"task", leave_a_task},          {"slow", throw_before_a_slow_end}};
#if defined(_OPENMP)
  modes["openmp"] = use_openmp;
#endif
#if defined(WITH_MPI)
  modes["mpi"] = use_mpi;
#endif
  modes.at(words.at(1))(argc > 2 ? std::stoi(words[2]) : -1);
}
