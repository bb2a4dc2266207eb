#include "stage/real_rank.hpp"

#include <unistd.h>

#include <cstring>
#include <semaphore>
#include <thread>

#include "rank/rank_end.hpp"

namespace odeon::scenario {
namespace {

/// The ranks share a clock, by which the stage tells a cause from what it led to.
value dated(const error& cause) {
  value failure = describe(cause);
  failure["at"] = real_clock{}.now().time_since_epoch().count();
  return failure;
}

value fields_of(const testing::passage& it) {
  return {it.at.time_since_epoch().count(),
          it.from,
          it.to,
          it.kind,
          it.number,
          it.size,
          it.is_blocked,
          it.is_dropped,
          it.is_duplicated,
          it.is_reordered,
          it.is_corrupted};
}

class real_rank {
 public:
  real_rank(int rank, const job_plan& plan, line& director)
      : rank_{rank}, plan_{plan}, director_{director} {
    faults_.watch([this](const testing::passage& next) { say("passage", fields_of(next)); });
    std::thread{[this] { listen(); }}.detach();
  }

  [[noreturn]] void live() {
    const membership members{
        rank_, plan_.options.ranks, [this](auto mine, auto all) {
          say("part", std::string{reinterpret_cast<const char*>(mine.data()), mine.size()});
          has_gathered_.acquire();
          std::memcpy(all.data(), gathered_.data(), all.size());
        }};
    try {
      leave("status", testing::run_with_faults(
                          plan_.options.settings, members, plan_.options.args, faults_,
                          [this](const error& cause) { leave("failure", dated(cause)); },
                          [this](runtime& rt) { return end_.live(rt); }));
    } catch (const std::exception& cause) {
      leave("failure", dated({errc::unavailable, cause.what()}));
    }
  }

 private:
  rank_context context() {
    rank_context own = plan_.context;
    own.tell = [this](value event) { say("event", std::move(event)); };
    // The director stops a run that takes too long.
    own.watch = {};
    return own;
  }

  void say(const char* key, value what) {
    const std::lock_guard guard{speaking_};
    director_.send({{key, std::move(what)}}, true);
  }

  [[noreturn]] void leave(const char* key, value what) {
    std::fflush(nullptr);
    say(key, std::move(what));
    ::_exit(0);
  }

  void listen() {
    while (std::optional<value> next = director_.receive(true)) {
      value& content = next->front();
      if (next->contains("command")) {
        end_.command(std::move(content));
      } else if (next->contains("question")) {
        say("answer", end_.answer(content));
      } else if (next->contains("rule")) {
        apply_rule(faults_, content);
        say("answer", {});
      } else {
        gathered_ = content;
        has_gathered_.release();
      }
    }
  }

  int rank_;
  const job_plan& plan_;
  line& director_;
  std::mutex speaking_;
  testing::faults faults_{plan_.options.ranks, plan_.options.seed, plan_.options.datagrams,
                          plan_.options.jitter};
  rank_end end_{context(), plan_.app};
  std::string gathered_;
  std::binary_semaphore has_gathered_{0};
};

}  // namespace

testing::passage passage_in(const value& fields) {
  return {time_point{duration{fields[0].get<duration::rep>()}},
          fields[1],
          fields[2],
          fields[3],
          fields[4],
          fields[5],
          fields[6],
          fields[7],
          fields[8],
          fields[9],
          fields[10]};
}

int live_as_rank(int rank, const job_plan& plan, line& director) {
  real_rank{rank, plan, director}.live();
}

}  // namespace odeon::scenario
