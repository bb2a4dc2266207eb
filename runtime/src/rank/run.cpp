#include "odeon/runtime/run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "launch/setting_values.hpp"
#include "launch/this_process.hpp"
#include "odeon/runtime/detail/launch/failure_line.hpp"
#include "odeon/runtime/detail/launch/standard_output.hpp"
#include "rank/kept_heap.hpp"
#include "rank/process.hpp"
#include "rank/program.hpp"
#include "rank/readiness.hpp"
#include "rank/sigterm_watch.hpp"

namespace odeon {
namespace detail {
namespace {

/// A status of 0 becomes 1, with a line that says why, if some output was not `written`.
int status_after(const result<>& written, int status, const bootstrap& line) {
  if (written || status != 0) return status;
  print_failure(line.rank(), written.error().what(), line.prints_json);
  return 1;
}

/// A process that is Odeon's from start to end.
class program {
 public:
  program(bootstrap& line, program_options given, std::vector<int> program_threads)
      : line_{line},
        on_failure_{std::move(given.on_failure)},
        talks_{line, meeting::failing::at_once},
        program_threads_{std::move(program_threads)},
        process_{talks_, surroundings_with(given), given.faults} {}

  int run(const application& app) {
    try {
      process_.start_detector(line_);
      process_.start_threads(1);
    } catch (...) {
      fail(to_error(std::current_exception()));
    }
    std::erase(program_threads_, gettid());
    std::ranges::set_difference(thread_ids(), program_threads_, std::back_inserter(own_threads_));
    app_ = [this, &app](runtime& rt) {
      face_ = &rt;
      return app(rt);
    };
    process_.parts().launch(app_);
    process_.work(0);
    exit_thread_.join();
    const result<> traced = process_.conclude();
    return status_after(traced, finished_.get(), line_);
  }

 private:
  surroundings surroundings_with(const program_options& given) {
    line_.prints_json = given.settings.log_format == "json";
    surroundings outside;
    outside.settings = given.settings;
    outside.args = given.args;
    outside.fail = [this](const error& cause) { fail(cause); };
    outside.outside_threads = [this] {
      return std::ranges::any_of(thread_ids(), [this](int id) {
        return !std::ranges::binary_search(own_threads_, id) && !process_.is_disk_thread(id) &&
               id != watch_thread_.load() && id != exit_thread_id_ &&
               !process_.parts().host().activity().is_parked_thread(id);
      });
    };
    outside.on_returned = [this] {
      std::promise<int> started;
      std::future<int> id = started.get_future();
      exit_thread_ = std::jthread{
          [this, started = std::move(started), serves = sigterm_.has_value()]() mutable {
            started.set_value(gettid());
            // A service is ended by its own limit, and needs its launcher's line for the order to
            // drain.
            if (!serves && !process_.parts().parts_by_itself()) watch_master();
            left_.wait();
            see_out();
          }};
      exit_thread_id_ = id.get();
    };
    outside.on_leaving = [this] {
      process_.begin_exit_step("dismissing the actors");
      if (sigterm_) sigterm_->finish();
      leaving_.set_value();
    };
    outside.on_service = [this](service_phase phase) { on_service(phase); };
    outside.on_finished = [this](int status) { status_.set_value(status); };
    outside.on_parted = [this](const std::vector<int>& lost) { parting_.set_value(lost); };
    return outside;
  }

  void fail(const error& cause) const noexcept {
    if (on_failure_) on_failure_(cause);
    line_.abort(1, cause.what());
  }

  /// On the master.
  void on_service(service_phase phase) {
    if (phase == service_phase::starting) {
      if (!sigterm_) watch_sigterm();
      return;
    }
    if (phase == service_phase::draining) sigterm_->note_drain();
    const std::vector<int> lost = face_->lost_ranks();
    const int self = face_->rank();
    const bool is_first_alive = std::ranges::lower_bound(lost, self) - lost.begin() == self;
    if (!is_first_alive) return;
    const result<> told =
        notify_service_manager(phase == service_phase::serving ? "READY=1" : "STOPPING=1");
    if (!told) face_->log(log_level::warning, told.error().what());
  }

  void watch_sigterm() {
    // For the collectives between the drain and the exit.
    constexpr duration slack = std::chrono::seconds{1};
    const config& settings = process_.parts().outside().settings;
    const duration allowed = settings.drain_timeout + settings.exit_grace;
    const auto give_up = [this, allowed] {
      fail({errc::timed_out,
            fmt::format("still running {} after SIGTERM, which is drain_timeout and exit_grace",
                        show_value(allowed))});
    };
    sigterm_.emplace(
        sigterm_watch::duties{[this] { face_->stop_serving(); }, give_up, allowed + slack});
    watch_thread_.store(sigterm_->start(line_.offer_drain(allowed + slack)));
  }

  /// Once every `app` has returned. The master itself reports work that outlasts `exit_grace`,
  /// unless that work never gives the master's worker back.
  void watch_master() noexcept {
    constexpr duration step = std::chrono::milliseconds{100};
    constexpr int most_steps_unanswered = 20;
    if (const auto all = line_.allgather({}); !all) fail(all.error());
    rank& parts = process_.parts();
    int unanswered = 0;
    // Exit handlers have a grace of their own.
    const duration grace = parts.outside().settings.exit_grace;
    for (duration pause = grace; left_.wait_for(pause) == std::future_status::timeout;
         pause = step) {
      if (master_has_run_.exchange(false)) {
        unanswered = 0;
        parts.host().master().post([this] { master_has_run_.store(true); });
      } else if (++unanswered >= most_steps_unanswered +
                                     (parts.host().ending().is_dismissing() ? grace / step : 0)) {
        fail(parts.stuck_master());
      }
    }
  }

  /// The last thread. It notices an actor that never gives its worker back, and it waits for the
  /// other ranks while the workers go on serving them.
  void see_out() noexcept {
    constexpr duration slack = std::chrono::milliseconds{500};
    rank& parts = process_.parts();
    const config& settings = parts.outside().settings;
    if (finished_.wait_for(settings.exit_grace + slack) == std::future_status::timeout)
      fail(parts.overstay());
    // Long enough that a rank which is stuck, or dead, is reported with its own cause first.
    process_.begin_exit_step("waiting for the other ranks to finish",
                             settings.exit_grace + settings.drain_timeout +
                                 settings.failure_timeout + process::long_slack);
    if (parts.parts_by_itself()) {
      line_.write_off(parted_.get());
    } else if (const auto all = line_.allgather({}); !all) {
      fail(all.error());
    }
    parts.host().net().expect_silence();
    process_.begin_exit_step("stopping the workers");
    parts.host().shut_down();
  }

  bootstrap& line_;
  std::function<void(const error&)> on_failure_;
  meeting talks_;
  std::vector<int> program_threads_;
  std::vector<int> own_threads_;
  std::promise<int> status_;
  std::future<int> finished_ = status_.get_future();
  std::promise<std::vector<int>> parting_;
  std::future<std::vector<int>> parted_ = parting_.get_future();
  std::promise<void> leaving_;
  std::future<void> left_ = leaving_.get_future();
  std::atomic<bool> master_has_run_{true};
  std::atomic<int> exit_thread_id_{0};
  application app_;
  runtime* face_ = nullptr;
  std::atomic<int> watch_thread_{0};
  process process_;
  std::optional<sigterm_watch> sigterm_;
  std::jthread exit_thread_;
};

}  // namespace

int run_program(bootstrap& line, const program_options& given, std::vector<int> program_threads,
                const application& app) {
  return program{line, given, std::move(program_threads)}.run(app);
}

}  // namespace detail

int run(int argc, char** argv, const application& app) {
  return run(argc, argv, app, {});
}

int run(int argc, char** argv, const application& app, const config& defaults) {
  detail::keep_freed_blocks();
  std::unique_ptr<detail::bootstrap> line;
  try {
    std::vector<int> threads = detail::thread_ids();
    // A wrong setting is reported through the launcher, and so only once.
    const result<config> settings = config::from_environment(defaults);
    line = detail::open_bootstrap((settings ? *settings : defaults).start_timeout).value();
    const detail::program_options given{settings.value(), {argv + std::min(argc, 1), argv + argc}};
    int status = detail::run_program(*line, given, std::move(threads), app);
    // This has no time limit, since the reader may be a pager.
    status = detail::status_after(detail::complete_output(), status, *line);
    line->finish();
    return status;
  } catch (const std::exception& failure) {
    if (line) line->abort(1, failure.what());
    fmt::print(stderr, "odeon: {}\n", failure.what());
    return 1;
  }
}

}  // namespace odeon
