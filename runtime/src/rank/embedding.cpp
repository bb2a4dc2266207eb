// A runtime inside another program: its constructors, and the exit that its destructor runs.

#include <atomic>
#include <exception>
#include <optional>

#include "launch/launchers.hpp"
#include "odeon/personas/detail/execution/idling.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"
#include "odeon/runtime/membership.hpp"
#include "rank/process.hpp"

namespace odeon {
namespace detail {
namespace {

/// All that stands behind an embedded runtime. The thread that destroys it need not be the one that
/// made it.
class embedding {
 public:
  embedding(runtime& face, const config& settings, std::unique_ptr<bootstrap> line)
      : line_{std::move(line)}, grace_{settings.exit_grace} {
    line_->prints_json = settings.log_format == "json";
    try {
      meeting talks{*line_, meeting::failing::together};
      process_.emplace(talks, surroundings_of(face, settings));
      talks.attempt([this] { process_->start_threads(0); });
      talks.share(0, [] { return meeting::fields{}; });
      process_->start_detector(*line_);
    } catch (...) {
      process_.reset();
      // The launcher must not take this for a death: the program decides what follows.
      line_->finish();
      throw;
    }
  }

  embedding(const embedding&) = delete;
  embedding& operator=(const embedding&) = delete;

  ~embedding() {
    try {
      const bool in_order = leave();
      process_.reset();
      if (in_order) line_->finish();
    } catch (...) {
      fail(to_error(std::current_exception()));
    }
  }

 private:
  surroundings surroundings_of(runtime& face, const config& settings) {
    surroundings outside;
    outside.settings = settings;
    outside.embedded_in = &face;
    outside.fail = [this](const error& cause) { fail(cause); };
    outside.outside_threads = [] { return true; };
    outside.on_all_returned = [this] { all_have_come_.store(true); };
    outside.on_leaving = [this] { is_leaving_.store(true); };
    outside.on_finished = [](int) {};
    outside.on_parted = [this](const std::vector<int>& lost) {
      line_->write_off(lost);
      finished_.store(true);
    };
    return outside;
  }

  void fail(const error& cause) const noexcept { line_->abort(1, cause.what()); }

  [[nodiscard]] actor_rank& host() const noexcept { return process_->parts().host(); }
  static time_point after(duration time) noexcept { return real_clock{}.now() + time; }

  /// Returns false if it had to leave without the other ranks.
  bool leave() {
    if (this_context().called_back)
      throw error{errc::misuse, "a runtime was destroyed inside a task, callback or actor"};
    if (!progress_until([this] { return take_master(); }, after(grace_)))
      throw error{errc::misuse, "the runtime was destroyed while another thread held its master"};
    // The others may be waiting for something that the exception has skipped.
    const bool unwinding = std::uncaught_exceptions() > exceptions_at_start_;
    process_->parts().launch_exit(unwinding);
    const bool together = progress_until([this] { return all_have_come_.load(); },
                                         unwinding ? after(grace_) : time_point::max());
    if (together) {
      progress_until([this] { return is_leaving_.load(); }, time_point::max());
      process_->begin_exit_step("dismissing the actors and waiting for the other ranks",
                                grace_ + process::long_slack);
      progress_until([this] { return finished_.load(); }, time_point::max());
    }

    together ? process_->conclude().value() : process_->stop_threads();
    if (!together)
      print_failure(line_->rank(),
                    "an exception has destroyed this rank's runtime, and the other "
                    "ranks did not follow within exit_grace",
                    line_->prints_json);
    return together;
  }

  /// Returns whether `done` came true before the deadline.
  template <class Done>
  bool progress_until(Done done, time_point deadline) {
    for (idle_polls idle; !done(); idle.pace(host().engine().progress())) {
      if (real_clock{}.now() > deadline) return false;
      take_master();
    }
    return true;
  }

  /// Returns whether this thread holds the master now. It keeps it until the rank closes.
  bool take_master() const {
    persona_core& master = host().master().core();
    if (master.held_by(this_context())) return true;
    if (!master.try_lock()) return false;
    master.enter();
    return true;
  }

  std::unique_ptr<bootstrap> line_;
  duration grace_;
  int exceptions_at_start_ = std::uncaught_exceptions();
  /// Set by whichever thread holds the master.
  std::atomic<bool> all_have_come_{false};
  std::atomic<bool> is_leaving_{false};
  std::atomic<bool> finished_{false};
  std::optional<process> process_;
};

}  // namespace
}  // namespace detail

runtime::runtime(const config& settings) {
  embedding_ = std::make_shared<detail::embedding>(
      *this, settings, detail::open_bootstrap(settings.start_timeout).value());
}

runtime::runtime(const config& settings, const membership& job) {
  embedding_ =
      std::make_shared<detail::embedding>(*this, settings, detail::open_bootstrap(job).value());
}

}  // namespace odeon
