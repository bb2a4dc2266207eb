// Ranks as processes, for which this one is the launcher. Its lines to them have no faults.

#include <poll.h>

#include <csignal>
#include <deque>

#include "rank/rank_end.hpp"
#include "stage/real_rank.hpp"

namespace odeon::scenario {
namespace {

constexpr int most_real_ranks = 64;

error killed_by(int rank, int signal) {
  return {errc::peer_lost, fmt::format("rank {}: killed by {}", rank, signal_name(signal))};
}

bool is_failure(const value& said) {
  return said.contains("event") && said.front().at("event") == "failure";
}

value said_by(int rank, value failure) {
  failure["message"] = fmt::format("rank {}: {}", rank, failure["message"].get<std::string>());
  return failure;
}

class real_job final : public job {
 public:
  real_job(job_plan plan, stage& owner) : plan_{std::move(plan)}, owner_{owner} {}

  void start() override {
    kill_all();
    members_.clear();
    status_ = 0;
    has_ended_ = false;
    for (int rank = 0; rank < plan_.options.ranks; ++rank)
      members_.emplace_back([&](line& director) {
        for (const int each : {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL})
          std::signal(each, SIG_DFL);
        return live_as_rank(rank, plan_, director);
      });
  }

  void command(int rank, value given) override { tell(at(rank), "command", std::move(given)); }

  value ask(int rank, const value& question) override {
    member& asked = at(rank);
    if (!asked.runs()) return {};
    tell(asked, "question", question);
    ++asked.answers_owed;
    await_answers();
    return asked.answers_owed == 0 ? asked.answer : value{};
  }

  void change_faults(const value& rule) override {
    // A bad one throws here, and not in a rank.
    apply_rule(checked_, rule);
    for (member& each : members_) {
      tell(each, "rule", rule);
      ++each.answers_owed;
    }
    await_answers();
  }

  void signal(int rank, testing::mishap::kind what) override {
    member& victim = at(rank);
    victim.is_paused = what == testing::mishap::kind::pause;
    if (victim.is_paused) return victim.process.stop();
    if (what == testing::mishap::kind::resume) return victim.process.signal(SIGCONT);
    victim.was_killed = true;
    victim.process.signal(SIGKILL);
    victim.process.reap();
  }

  std::string describe_waits() override {
    for (member& each : members_) {
      each.waits.clear();
      tell(each, "command", {{"verb", "waits"}});
    }
    const auto has_answered = [](const member& each) {
      return !each.runs() || !each.waits.empty();
    };
    owner_.run_until([&] { return std::ranges::all_of(members_, has_answered); },
                     owner_.now() + std::chrono::seconds{1});
    std::string lines;
    for (int rank = 0; const member& each : members_)
      lines += fmt::format("rank {} {}\n", rank++,
                           each.is_gone         ? "is dead"
                           : each.is_paused     ? "is paused"
                           : each.waits.empty() ? "is busy, or has left its application"
                                                : each.waits);
    return lines;
  }

  void watch(std::vector<pollfd>& watched) {
    for (member& each : members_) {
      line& talk = each.process.talk();
      if (!each.is_gone)
        watched.push_back(
            {talk.descriptor(), talk.has_unsent() ? short{POLLIN | POLLOUT} : short{POLLIN}, 0});
    }
  }

  void serve() {
    for (int rank = 0; rank < std::ssize(members_) && !has_ended_; ++rank) {
      member& each = at(rank);
      line& talk = each.process.talk();
      if (each.is_gone) continue;
      talk.push(false);
      while (std::optional<value> next = talk.receive(false)) take(rank, *next);
      if (talk.has_ended()) bury(rank);
    }
    if (!has_ended_) gather();
    if (has_ended_ || std::ranges::any_of(members_, &member::runs)) return;
    // A rank that stays paused is left behind, once the others have finished.
    if (std::ranges::any_of(members_, &member::has_finished)) return end("status", status_);
    if (std::ranges::all_of(members_, &member::is_gone))
      fail({errc::peer_lost, "no rank lived to the end of the job"});
  }

 private:
  struct member {
    explicit member(const std::function<int(line&)>& body) : process{body} {}
    [[nodiscard]] bool runs() const noexcept { return !is_gone && !is_paused; }

    child process;
    std::optional<std::string> part;
    int answers_owed = 0;
    value answer;
    std::string waits;
    bool is_paused = false;
    bool was_killed = false;
    bool has_finished = false;
    bool is_gone = false;
  };

  member& at(int rank) { return members_.at(static_cast<std::size_t>(rank)); }

  static void tell(member& to, const char* key, value what) {
    if (!to.is_gone) to.process.talk().send({{key, std::move(what)}}, false);
  }

  void await_answers() {
    const auto owes = [](const member& each) { return each.runs() && each.answers_owed != 0; };
    owner_.run_until([&] { return std::ranges::none_of(members_, owes); }, time_point::max());
  }

  void take(int rank, value& next) {
    member& from = at(rank);
    value& content = next.front();
    if (next.contains("passage")) {
      plan_.on_passage(passage_in(content));
    } else if (next.contains("answer")) {
      from.answer = std::move(content);
      --from.answers_owed;
    } else if (next.contains("part")) {
      from.part = content;
    } else if (next.contains("status")) {
      from.has_finished = true;
      if (status_ == 0) status_ = content;
    } else if (next.contains("failure")) {
      end("failure", said_by(rank, content));
    } else if (content.at("event") == "waits") {
      from.waits = content.at("text");
    } else if (is_failure(next) || (!from.was_killed && !has_ended_)) {
      plan_.on_event(rank, std::move(content));
    }
  }

  void bury(int rank) {
    member& gone = at(rank);
    gone.is_gone = true;
    const int status = gone.process.reap();
    if (gone.has_finished || has_ended_) return;
    if (status < 0 && (status != -SIGKILL || !gone.was_killed))
      return fail(killed_by(rank, -status));
    plan_.on_event(rank, {{"event", "dead"}});
  }

  void gather() {
    const auto has_part = [](const member& each) { return each.part.has_value(); };
    if (std::ranges::none_of(members_, has_part)) return;
    if (const auto gone = std::ranges::find_if(members_, &member::is_gone); gone != members_.end())
      return fail({errc::peer_lost, fmt::format("lost rank {}", gone - members_.begin())});
    if (!std::ranges::all_of(members_, has_part)) return;
    std::string all;
    for (member& each : members_) all += *std::exchange(each.part, std::nullopt);
    for (member& each : members_) tell(each, "gathered", all);
  }

  void fail(const error& cause) { end("failure", describe(cause)); }

  /// An assertion that has failed on a rank counts, however that rank ends. Gives the
  /// failures of ranks that had not been read.
  std::vector<value> kill_all() {
    std::vector<value> unread;
    for (member& each : members_) each.process.signal(SIGKILL);
    for (int rank = 0; member & each : members_) {
      each.process.reap();
      while (std::optional<value> next = each.process.talk().receive(false)) {
        if (next->contains("failure")) unread.push_back(said_by(rank, next->front()));
        if (is_failure(*next)) plan_.on_event(rank, std::move(next->front()));
      }
      ++rank;
    }
    return unread;
  }

  void end(const char* key, value outcome) {
    if (std::exchange(has_ended_, true)) return;
    // A rank that has failed is lost to the others, whose lines may be read first.
    for (const value& other : kill_all())
      if (outcome.contains("at") && other.at("at") < outcome.at("at")) outcome = other;
    for (int rank = 0; member & each : members_) {
      // A crash is the cause, even if a rank that only lost its peer was heard first.
      if (const int status = each.process.reap();
          status < 0 && status != -SIGKILL && outcome.is_object())
        outcome = describe(killed_by(rank, -status));
      each.is_gone = true;
      ++rank;
    }
    plan_.on_event(-1, {{"event", "ended"}, {key, outcome}});
  }

  job_plan plan_;
  stage& owner_;
  testing::faults checked_{plan_.options.ranks, 0, plan_.options.datagrams, plan_.options.jitter};
  std::deque<member> members_;
  int status_ = 0;
  bool has_ended_ = true;
};

class real_stage final : public stage {
 public:
  explicit real_stage(std::string transport) : transport_{std::move(transport)} {}

  job& add_job(job_plan plan) override {
    testing::cluster_options& options = plan.options;
    if (options.ranks > most_real_ranks)
      throw error{errc::too_large,
                  fmt::format("ranks = {} cannot be had with --real, which starts at most {}",
                              options.ranks, most_real_ranks)};
    if (options.ranks_per_host != 0)
      throw error{errc::invalid_argument,
                  "ranks_per_host cannot be had with --real, which has one host"};
    options.settings.transport = transport_ == "auto" && options.datagrams ? "ofi:udp" : transport_;
    options.settings.workers = std::max(options.settings.workers, 1);
    options.settings.bind = false;
    return jobs_.emplace_back(std::move(plan), *this);
  }

  [[nodiscard]] time_point now() const override { return real_clock{}.now(); }

  void run_until(const std::function<bool()>& is_done, time_point limit) override {
    // A counter changes with no word of it.
    constexpr timespec longest_nap{0, 1'000'000};
    do {
      std::vector<pollfd> watched;
      for (real_job& each : jobs_) each.watch(watched);
      ::ppoll(watched.data(), watched.size(), &longest_nap, nullptr);
      catch_up();
    } while (!is_done() && now() < limit);
  }

  void catch_up() override { std::ranges::for_each(jobs_, &real_job::serve); }

 private:
  std::string transport_;
  std::deque<real_job> jobs_;
};

}  // namespace

std::unique_ptr<stage> make_real_stage(std::string transport) {
  return std::make_unique<real_stage>(std::move(transport));
}

}  // namespace odeon::scenario
