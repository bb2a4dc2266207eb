#include <fmt/format.h>

#include <algorithm>

#include "odeon/personas/detail/personas/persona_actor.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"
#include "odeon/personas/persona.hpp"

namespace odeon::detail {
namespace {

/// Serves the default persona of a thread that Odeon did not start. Such a thread may use several
/// runtimes, outlive them, or never call one again, so no runtime owns its persona or waits for it.
class own_thread_engine final : public progress_engine {
 public:
  bool progress() override {
    context& thread = this_context();
    bool busy = false;
    // NOLINTNEXTLINE(modernize-loop-convert): a callback may use another runtime, which adds one.
    for (std::size_t index = 0; index < thread.used.size(); ++index)
      if (const auto engine = thread.used[index].lock()) busy |= engine->progress();
    return serve_held_personas(thread) || busy;
  }

  void fail(const error& reason) noexcept override {
    for (const auto& each : this_context().used)
      if (const auto engine = each.lock()) return engine->fail(reason);
    panic(reason.what());
  }

  void report_unhandled(const error& cause) noexcept override {
    for (const auto& each : this_context().used)
      if (const auto engine = each.lock()) return engine->report_unhandled(cause);
  }

  [[nodiscard]] std::weak_ptr<progress_engine> weak_ref() override {
    static const std::shared_ptr<progress_engine> for_ever{this, [](progress_engine*) {}};
    return for_ever;
  }

  std::unique_ptr<persona_actor> make_actor_of(persona_core&) override { refuse("actor"); }
  void wake_holder(const persona_core&) noexcept override {}
  void note_release(const persona_core&) noexcept override {}
  void introduce(context&) override {}
  void enrol(persona_core&) override {}
  void withdraw(persona_core&) noexcept override {}

  [[nodiscard]] time_point now() const noexcept override { return real_clock{}.now(); }
  alarm_id set_alarm(time_point, callback) override { refuse("timers"); }
  void cancel_alarm(alarm_id) override {}
  caf::actor_system& system() override { refuse("actor"); }

 private:
  [[noreturn]] static void refuse(const char* what) {
    throw error{errc::misuse,
                fmt::format("the default persona of a thread that Odeon did not start "
                            "has no {}: make an odeon::persona",
                            what)};
  }
};

}  // namespace

context::context() noexcept = default;

context::~context() {
  close_default_persona();
}

persona& context::default_persona() {
  if (default_) return *default_;
  static constinit own_thread_engine stateless;
  default_ = starter != nullptr
                 ? std::make_unique<persona>(*starter, fmt::format("worker {}", worker_index))
                 : std::make_unique<persona>(stateless, "default");
  check(default_->core().try_lock(), "nobody holds a new persona");
  default_->core().enter();
  std::rotate(held.begin(), held.end() - 1, held.end());
  return *default_;
}

void context::close_default_persona() noexcept {
  if (!default_) return;
  default_->core().leave();
  default_.reset();
}

executor* held_executor(context& thread) {
  if (thread.called_back) return nullptr;
  return thread.held.empty() ? &thread.default_persona().core() : thread.held.back();
}

}  // namespace odeon::detail
