// A rank without a runtime, for the tests of starting and ending jobs:
//   bootstrap_probe MODE [RANK [STATUS]]
// In the modes that fail, only RANK does, and the others wait for ever.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <string>
#include <thread>

#include "launch/placement/placement.hpp"
#include "launch/survey.hpp"

namespace {

using namespace std::chrono_literals;
using odeon::detail::bootstrap;
using odeon::detail::job_shape;

[[noreturn]] void wait_for_ever() {
  while (true) ::pause();
}

std::vector<std::byte> part_of(int rank, std::size_t unit) {
  std::vector<std::byte> part(unit * static_cast<std::size_t>(rank + 1));
  for (std::size_t at = 0; at < part.size(); ++at)
    part[at] = static_cast<std::byte>((at + static_cast<std::size_t>(rank)) % 251);
  return part;
}

void gather(bootstrap& job, const job_shape& shape) {
  const auto [rank, size, local_rank, local_size, local_cpus] = shape;
  for (const std::size_t unit : {0UL, 1UL, 300'000UL, 7UL}) {
    std::vector<std::vector<std::byte>> expected;
    expected.reserve(static_cast<std::size_t>(size));
    for (int giver = 0; giver < size; ++giver) expected.push_back(part_of(giver, unit));
    std::thread{[&job, &expected, mine = part_of(rank, unit)] {
      const auto parts = job.allgather(mine);
      if (!parts) job.abort(1, parts.error().what());
      if (*parts != expected) job.abort(1, "the parts differ");
    }}.join();
  }
  fmt::print("{} of {}, here {} of {}\n", rank, size, local_rank, local_size);
}

void show_placement(const job_shape& shape) {
  const auto share =
      place_rank(*odeon::detail::read_topology(), shape, *odeon::config::from_environment());
  std::string line = fmt::format("{}{}:", shape.rank, share.oversubscribed ? " crowded" : "");
  for (const auto& cpus : share.worker_cpus)
    std::thread{[&] {
      odeon::detail::bind_this_thread(cpus).value();
      line += fmt::format(" {}", fmt::join(*odeon::detail::allowed_cpus(), ","));
    }}.join();
  fmt::print("{}\n", line);
}

[[noreturn]] void announce_and_wait(bootstrap& job) {
  static_cast<void>(job.allgather({}));
  fmt::print("{} {}\n", job.rank(), ::getpid());
  static_cast<void>(std::fflush(stdout));
  wait_for_ever();
}

/// Prints the name of each signal that comes, up to SIGUSR2.
void name_signals(const bootstrap& job) {
  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int signal : {SIGUSR1, SIGUSR2, SIGALRM, SIGABRT}) sigaddset(&wanted, signal);
  ::sigprocmask(SIG_BLOCK, &wanted, nullptr);
  fmt::print("{} {}\n", job.rank(), ::getpid());
  for (int signal = 0; signal != SIGUSR2 && ::sigwait(&wanted, &signal) == 0;)
    fmt::print("{}\n", ::sigabbrev_np(signal));
}

/// Rank 0 ends the job without rank 1, which then comes back to abort, to finish, or to interrupt
/// the launcher.
void come_back_late(bootstrap& job, const std::string& mode) {
  job.allow_death();
  const pid_t own = ::getpid();
  const auto parts = job.allgather(std::as_bytes(std::span{&own, 1})).value();
  if (job.rank() == 0) return job.write_off({1});
  pid_t survivor = 0;
  std::memcpy(&survivor, parts.front().data(), sizeof survivor);
  while (::kill(survivor, 0) == 0) std::this_thread::sleep_for(10ms);
  std::this_thread::sleep_for(mode == "interrupt_late" ? 50ms : 500ms);
  if (mode == "interrupt_late") {
    ::kill(::getppid(), SIGINT);
    wait_for_ever();
  }
  if (mode == "abort_late") job.abort(1, "the others have gone");
}

int act(bootstrap& job, const std::string& mode, bool chosen, int status) {
  odeon::detail::meeting talks{job, odeon::detail::meeting::failing::at_once};
  const job_shape shape = take_survey(talks, "probe", {}).shape;
  if (mode == "wait") announce_and_wait(job);
  if (mode == "gather") gather(job, shape);
  if (mode == "signals") name_signals(job);
  if (mode == "place") show_placement(shape);
  if (mode == "exit" || mode == "abort") {
    if (!chosen) wait_for_ever();
    if (mode == "exit") return status;
    fmt::print("last words\n");
    std::thread{[&] { job.abort(status, "no more %s coffee"); }}.detach();
    static_cast<void>(job.allgather({}));
    wait_for_ever();
  }
  if (mode == "skip" && !chosen) gather(job, shape);
  if (mode.ends_with("_late")) come_back_late(job, mode);
  job.finish();
  return chosen ? status : 0;
}

/// Ranks fall out of step, so that one gathers anew while another still says goodbye.
void join_again_and_again() {
  constexpr int rounds = 100;
  int gathered = 0;
  for (int round = 0; round < rounds; ++round) {
    const auto job = odeon::detail::open_bootstrap().value();
    const auto parts = job->allgather(part_of(round, 1)).value();
    gathered += std::ranges::count(parts, part_of(round, 1)) == job->size() ? 1 : 0;
    job->finish();
  }
  fmt::print("{} of {}\n", gathered, rounds);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words{argv, argv + argc};
  try {
    if (words.at(1) == "again") {
      join_again_and_again();
      return 0;
    }
    const auto job = odeon::detail::open_bootstrap().value();
    const bool chosen = argc > 2 && std::stoi(words[2]) == job->rank();
    return act(*job, words.at(1), chosen, argc > 3 ? std::stoi(words[3]) : 0);
  } catch (const odeon::error& failure) {
    fmt::print(stderr, "probe: {}\n", failure.what());
    return 9;
  }
}
