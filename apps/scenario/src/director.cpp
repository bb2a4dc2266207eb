// What lua/director.lua asks of C++.

#include "director.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>

#include "chronicle.hpp"
#include "lua_state.hpp"
#include "report/text.hpp"
#include "stage/stage.hpp"

namespace odeon::scenario {
namespace {

class director {
 public:
  director(const run_options& options, roles own, const std::string& folder, line& parent)
      : options_{options}, own_{own}, folder_{folder}, parent_{parent} {}

  void run() {
    try {
      lua_state script{"director", std::bind_front(&director::serve, this), watcher()};
      script.call({{"path", options_.path},
                   {"home", home_.native()},
                   {"seed", options_.seed},
                   {"is_real", options_.transport.has_value()},
                   {"timeout", duration{options_.timeout}.count()}});
    } catch (const std::exception& cause) {
      conclude(verdict::failed, {}, cause.what());
    }
    // A crash in a destructor counts too.
    const outcome passed = sum_up(verdict::passed, {}, {});
    stage_.reset();
    parent_.send(passed, true);
  }

  [[noreturn]] void conclude(verdict end, std::string where, std::string message) {
    std::fflush(nullptr);
    parent_.send(sum_up(end, std::move(where), std::move(message)), true);
    ::_exit(0);
  }

  [[nodiscard]] std::string overtime() const {
    return fmt::format("the script has not ended within its limit of {} s (--timeout)",
                       options_.timeout.count());
  }

 private:
  outcome sum_up(verdict end, std::string where, std::string message) {
    outcome ended = so_far_;
    ended.end = end;
    ended.where = std::move(where);
    ended.message = std::move(message);
    ended.time = stage_ ? elapsed() : 0;
    story_.fill_in(ended, stage_ ? stage_->digest() : std::nullopt);
    return ended;
  }

  [[nodiscard]] std::int64_t elapsed() const { return (stage_->now() - epoch_).count(); }
  [[nodiscard]] bool is_overdue() const { return real_clock{}.now() > deadline_; }

  lua_state::watcher watcher() {
    return [this](const std::function<std::string()>& where) {
      if (is_overdue() && !where().empty()) conclude(verdict::failed, where(), overtime());
    };
  }

  value serve(const std::string& name, const value& given) {
    if (name == "now") return elapsed();
    if (name == "advance") return advance(given);
    if (name == "events") {
      stage_->catch_up();
      return std::exchange(events_, {});
    }
    if (name == "note") {
      if (given.contains("is_printed"))
        fmt::print(stderr, "{}\n", printable(given.at("text").get<std::string>()));
      story_.add({elapsed(), given.value("job", 0), given.value("rank", -1), -1, given.at("kind"),
                  given.at("text")});
    } else if (name == "assert") {
      ++so_far_.assertions;
    } else if (name == "conclude") {
      conclude(given.at("verdict"), given.value("where", ""), given.at("message"));
    } else if (name == "enter") {
      std::filesystem::current_path(folder_);
    } else if (name == "allow") {
      return story_.allow_verb(given);
    } else if (name == "messages") {
      return story_.messages();
    } else if (name == "add_job") {
      return add_job(given);
    } else {
      return serve_job(name, given);
    }
    return {};
  }

  value serve_job(const std::string& name, const value& given) {
    const int number = given.at("job");
    job& target = *jobs_.at(static_cast<std::size_t>(number - 1));
    if (name == "ask") return target.ask(given.at("rank"), given);
    if (name == "waits") return target.describe_waits();
    if (name == "counts") return story_.counts(number);
    if (name == "command") {
      target.command(given.at("rank"), given);
    } else if (name == "signal") {
      target.signal(given.at("rank"), given.at("signal"));
    } else if (name == "rule") {
      target.change_faults(given.at("rule"));
    } else {
      std::erase_if(events_, [&](const value& each) {
        return each.at("job") == number && each.at("event") != "failure";
      });
      target.start();
    }
    return {};
  }

  /// Gives the events that have come, or nothing if the run's time is up.
  value advance(const value& given) {
    const bool is_eager = given.at("is_eager");
    if (events_.empty())
      stage_->run_until([&] { return is_eager || !events_.empty() || is_overdue(); },
                        epoch_ + duration{given.at("limit").get<duration::rep>()});
    if (is_overdue()) throw error{errc::timed_out, overtime()};
    return std::exchange(events_, {});
  }

  int add_job(const value& given) {
    const int number = static_cast<int>(jobs_.size()) + 1;
    const std::uint64_t seed = options_.seed + (std::uint64_t{jobs_.size()} << 48);
    job_plan plan{
        .options = {.ranks = given.at("ranks"),
                    .seed = seed,
                    .ranks_per_host = given.at("ranks_per_host"),
                    .datagrams = given.at("datagrams"),
                    .jitter = duration{given.at("jitter").get<duration::rep>()},
                    .args = given.at("args"),
                    .expects_input = !given.contains("name")},
        .app = given.contains("name") ? &own_.app(given["name"]) : nullptr,
        .context = {own_, {}, watcher(), seed, epoch_},
        .on_event =
            [this, number](int rank, value next) {
              next["job"] = number;
              next["rank"] = rank;
              events_.push_back(std::move(next));
            },
        .on_passage = [this, number](const testing::passage& next) { story_.add(number, next); },
        .is_allowed = [this, number](const auto& struck) { return story_.allow(number, struck); }};
    for (const auto& [name, text] : given.at("settings").items())
      plan.options.settings.set(name, text.get<std::string>()).value();
    plan.options.settings.validate().value();
    jobs_.push_back(&stage_->add_job(std::move(plan)));
    so_far_.sizes.push_back(given.at("ranks"));
    return number;
  }

  const run_options& options_;
  roles own_;
  const std::string& folder_;
  line& parent_;
  const std::filesystem::path home_ = std::filesystem::current_path();
  const time_point deadline_ = real_clock{}.now() + options_.timeout;
  std::vector<value> events_;
  std::unique_ptr<stage> stage_ = options_.transport ? make_real_stage(*options_.transport)
                                                     : make_simulated_stage(options_.seed);
  const time_point epoch_ = stage_->now();
  chronicle story_{options_, epoch_};
  std::vector<job*> jobs_;
  outcome so_far_;
};

/// A run that crashes, or is stuck in C++, still tells its events and faults. That is not safe in a
/// handler, but the process is lost anyway, and its parent does not depend on it.
void report_fatal_signals(director& running) {
  static std::atomic<director*> current;  // NOLINT(*-non-const-global-variables)
  current = &running;
  struct sigaction action{};
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  action.sa_handler = [](int number) {
    director& self = *current;
    self.conclude(
        verdict::failed, {},
        number == SIGALRM ? self.overtime() : "the run crashed with " + signal_name(number));
  };
  for (const int each : {SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGALRM}) {
    // A sanitizer's own report says more.
    struct sigaction before{};
    if (::sigaction(each, nullptr, &before) == 0 && before.sa_handler == SIG_DFL)
      ::sigaction(each, &action, nullptr);
  }
}

}  // namespace

void direct(const run_options& options, roles own, const std::string& folder, line& parent) {
  // The standard output is for results alone.
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  director running{options, own, folder, parent};
  report_fatal_signals(running);
  ::alarm(static_cast<unsigned>(options.timeout.count()) + 2);
  running.run();
}

}  // namespace odeon::scenario
