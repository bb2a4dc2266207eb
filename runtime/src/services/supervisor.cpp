#include "odeon/runtime/supervisor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <caf/send.hpp>
#include <deque>
#include <map>
#include <mutex>

#include "odeon/actors/detail/caf/actor_state.hpp"
#include "odeon/actors/errors.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "services/name_table.hpp"
#include "services/on_master.hpp"
#include "services/rank_services.hpp"

namespace odeon {
namespace detail {

/// What stands behind a `supervisor`. It belongs to the master persona, except where marked. Each
/// task takes a reference that keeps it alive.
class supervision : public std::enable_shared_from_this<supervision> {
 public:
  using starter = std::function<task<caf::strong_actor_ptr>(runtime& rt, int rank)>;
  using kept = std::shared_ptr<supervision>;

  /// The children that restart together.
  struct group {
    std::deque<time_point> restarts;
    /// Why one of them must, and whether that counts against the limit.
    std::optional<error> failure;
    bool counts = false;
    bool is_restarting = false;
  };

  struct child {
    std::string name;
    int rank;
    bool is_published;
    starter start;
    std::shared_ptr<group> fellows{};
    caf::strong_actor_ptr actor{};
    /// Counts them, since one that was given up on may end later.
    std::uint64_t life = 0;
    enum class state : std::uint8_t { starting, running, stopping, down, finished } now{};
    std::vector<completion<void>> waiting{};
  };
  using child_ptr = std::shared_ptr<child>;

  supervision(runtime& rt, const supervisor_options& options) : rt_{rt}, options_{options} {}
  supervision(const supervision&) = delete;
  supervision& operator=(const supervision&) = delete;
  /// The children go on unwatched, so that a failure of theirs no longer counts as handled.
  ~supervision() {
    for (const auto& [name, actor] : latest_)
      static_cast<void>(
          attempt<void>([&, watched = actor->get()] { remove_end_hooks(*watched, this); }));
  }

  // Any thread may call these five.

  [[nodiscard]] runtime& face() const noexcept { return rt_; }
  /// The program has asked how it ends.
  void note_listener() const noexcept { is_heard_->store(true); }
  /// Only the first counts.
  void end(const result<>& why) {
    is_over_.store(true);
    std::unique_lock guard{lock_};
    if (ending_) return;
    ending_ = why;
    std::vector<completion<void>> told = std::exchange(waiting_, {});
    guard.unlock();
    for (completion<void>& each : told) each(result<>{why});
  }

  void await_end(completion<void> done) {
    std::unique_lock guard{lock_};
    if (!ending_) {
      waiting_.push_back(std::move(done));
    } else {
      guard.unlock();
      done(result<>{*ending_});
    }
  }

  caf::strong_actor_ptr find(std::string_view name) const {
    const std::lock_guard guard{lock_};
    const auto found = latest_.find(name);
    if (found == latest_.end())
      throw error{errc::not_found,
                  fmt::format("the supervisor has no child {}", fabric::in_quotes(name))};
    return found->second;
  }

  task<> add(kept /*self*/, child_ptr added) {
    if (is_over_) throw error{errc::shutdown, "the supervisor has ended"};
    if (std::ranges::count(children_, added->name, &child::name) != 0)
      throw error{errc::already_exists, fmt::format("the supervisor has a child {} already",
                                                    fabric::in_quotes(added->name))};
    const bool joins = options_.restarts == supervisor_options::restart::all && !children_.empty();
    added->fellows = joins ? children_.front()->fellows : std::make_shared<group>();
    children_.push_back(added);
    const future<> begun = odeon::start(begin_life(added));
    const result<> outcome = co_await begun.result();
    if (outcome) co_return;
    std::erase(children_, added);
    throw renamed("spawn", outcome.error());
  }

  task<> stop(kept /*self*/, result<> why) {
    if (!std::exchange(has_stopped_, true)) {
      is_over_ = true;
      co_await stop_children(nullptr);
      for (const child_ptr& each : children_) finish(*each);
      end(why);
    }
    auto [ended, done] = make_future<void>();
    await_end(std::move(done));
    static_cast<void>(co_await ended.result());
  }

 private:
  /// Tells of the end of one life. It keeps nothing alive: the actor must not own its own handle.
  void watch_end(const child_ptr& watched) {
    add_end_hook(*watched->actor->get(), this,
                 [owner = weak_from_this(), ended = std::weak_ptr{watched},
                  life = watched->life](const caf::error& reason) {
                   if (const kept alive = owner.lock())
                     alive->rt_.master().post([alive, ended, life, reason] {
                       const child_ptr known = ended.lock();
                       if (known && known->life == life) alive->on_down(*known, reason);
                     });
                 });
  }

  /// For the next change of a child's state.
  struct wait_start {
    template <class...>
    using value = void;
    void operator()(completion<void> done, bool) const {
      awaited.waiting.push_back(std::move(done));
    }
    [[nodiscard]] operation_info about() const noexcept { return {&engine, "wait for a child"}; }

    progress_engine& engine;
    child& awaited;
  };

  static void set_state(child& changed, child::state now) {
    changed.now = now;
    for (completion<void>& each : std::exchange(changed.waiting, {})) each({});
  }

  [[nodiscard]] bool is_lost(int rank) const {
    return std::ranges::binary_search(rt_.lost_ranks(), rank);
  }

  [[nodiscard]] int place_for(const child& placed) const {
    const std::vector<int> lost = rt_.lost_ranks();
    if (!std::ranges::binary_search(lost, placed.rank)) return placed.rank;
    std::vector<std::size_t> loads(static_cast<std::size_t>(rt_.size()));
    for (const child_ptr& each : children_)
      if (each->now != child::state::finished && std::cmp_less(each->rank, loads.size()))
        ++loads[static_cast<std::size_t>(each->rank)];
    for (const int rank : lost) loads[static_cast<std::size_t>(rank)] = ~std::size_t{0};
    return static_cast<int>(std::ranges::min_element(loads) - loads.begin());
  }

  task<> begin_life(child_ptr born) {
    born->now = child::state::starting;
    born->rank = place_for(*born);
    const future<caf::strong_actor_ptr> asked = odeon::start(born->start(rt_, born->rank));
    const result<caf::strong_actor_ptr> made = co_await asked.result();
    set_state(*born, made ? child::state::running : child::state::down);
    born->actor = made.value();
    if (born->is_published) rt_.publish(born->name, born->actor);
    {
      caf::strong_actor_ptr former = born->actor;
      const std::lock_guard guard{lock_};
      latest_[born->name].swap(former);
    }
    ++born->life;
    watch_end(born);
  }

  void on_down(child& ended, const caf::error& reason) {
    const bool was_told_to = ended.now == child::state::stopping;
    set_state(ended, child::state::down);
    if (was_told_to || is_over_) return;
    if (!reason || reason == caf::exit_reason::user_shutdown) {
      finish(ended);
      return remember(ended);
    }
    note_failure(ended, from_actor_error(reason));
    if (!std::exchange(ended.fellows->is_restarting, true))
      drive(restart(shared_from_this(), ended.fellows), [](const result<>&) {
      }).launch(this_executor());
  }

  void note_failure(const child& failed, const error& cause) {
    const std::string text = fmt::format("the child {} on rank {} failed: {}",
                                         fabric::in_quotes(failed.name), failed.rank, cause.what());
    rt_.log(log_level::warning, text);
    failed.fellows->failure.emplace(errc::actor_error, text);
    failed.fellows->counts |= !is_lost(failed.rank);
  }

  void finish(child& ended) {
    if (std::exchange(ended.now, child::state::finished) != child::state::finished &&
        ended.is_published)
      rt_.unpublish(ended.name);
  }

  /// Keeps the names of the latest children that have finished, and forgets the oldest.
  void remember(child& ended) {
    constexpr std::size_t most_remembered = 1024;
    ended.start = nullptr;
    finished_.push_back(ended.name);
    if (finished_.size() <= most_remembered) return;
    const std::string oldest = std::move(finished_.front());
    finished_.pop_front();
    children_.erase(std::ranges::find(children_, oldest, &child::name));
    decltype(latest_)::node_type released;
    const std::lock_guard guard{lock_};
    released = latest_.extract(oldest);
  }

  /// Gives how many there have been within the period, with this one.
  std::size_t note_restart(std::deque<time_point>& times) const {
    const time_point now = rt_.now();
    while (!times.empty() && now - times.front() >= options_.period) times.pop_front();
    times.push_back(now);
    return times.size();
  }

  task<> restart(kept self, std::shared_ptr<group> fellows) {
    while (fellows->failure && !is_over_) {
      if (std::exchange(fellows->counts, false) &&
          std::cmp_greater(note_restart(restarts_), options_.max_restarts)) {
        const error cause{errc::actor_error,
                          fmt::format("the supervisor gave up after {} restarts: {}",
                                      options_.max_restarts, fellows->failure->what())};
        rt_.log(log_level::error, cause.what());
        rank_services::of(rt_).fail_at_exit(cause, is_heard_);
        co_return co_await stop(self, cause);
      }
      co_await stop_children(fellows.get());
      duration pause = options_.first_pause;
      for (std::size_t count = note_restart(fellows->restarts); count > 1; --count)
        pause += std::min(pause, options_.max_pause - pause);
      co_await rank_services::of(rt_).pause(std::min(pause, options_.max_pause));
      fellows->failure.reset();
      fellows->counts = false;
      for (const child_ptr& each : std::vector{children_}) {
        if (is_over_ || fellows->failure) break;
        if (each->fellows != fellows || each->now != child::state::down) continue;
        const future<> begun = odeon::start(begin_life(each));
        if (const result<> outcome = co_await begun.result(); !outcome)
          note_failure(*each, outcome.error());
      }
    }
    fellows->is_restarting = false;
  }

  /// Those of that group, or else all.
  task<> stop_children(const group* fellows) {
    const std::vector<child_ptr> last_first{children_.rbegin(), children_.rend()};
    for (const child_ptr& each : last_first) {
      if (fellows != nullptr && each->fellows.get() != fellows) continue;
      while (each->now == child::state::starting) co_await begin_operation(wait_start{rt_, *each});
      if (each->now != child::state::running && each->now != child::state::stopping) continue;
      each->now = child::state::stopping;
      caf::anon_send_exit(each->actor, caf::exit_reason::user_shutdown);
      progress_engine& engine = rt_;
      const alarm_id last_resort = engine.set_alarm(
          rt_.now() + options_.grace,
          [stubborn = each->actor] { caf::anon_send_exit(stubborn, caf::exit_reason::kill); });
      // One that awaits an answer skips even a kill.
      const options patiently{.deadline = (2 * options_.grace) + std::chrono::seconds{1}};
      const result<> ended = co_await begin_operation(wait_start{rt_, *each}, patiently).result();
      engine.cancel_alarm(last_resort);
      if (ended || each->now != child::state::stopping) continue;
      rt_.log(log_level::warning,
              fmt::format("the child {} does not end, and is left", fabric::in_quotes(each->name)));
      ++each->life;
      set_state(*each, child::state::down);
    }
  }

  runtime& rt_;
  const supervisor_options options_;
  std::vector<child_ptr> children_;
  /// Oldest first.
  std::deque<std::string> finished_;
  std::deque<time_point> restarts_;
  bool has_stopped_ = false;
  std::atomic<bool> is_over_{false};
  const std::shared_ptr<std::atomic<bool>> is_heard_ = std::make_shared<std::atomic<bool>>(false);

  mutable std::mutex lock_;
  std::map<std::string, caf::strong_actor_ptr, std::less<>> latest_;
  std::vector<completion<void>> waiting_;
  /// It never changes once it is set.
  std::optional<result<>> ending_;
};

}  // namespace detail

supervisor::supervisor(runtime& rt, const supervisor_options& options)
    : core_{std::make_shared<detail::supervision>(rt, options)} {
  constexpr duration longest = std::chrono::years{1};
  const auto [least, most] =
      std::minmax({options.period, options.first_pause, options.max_pause, options.grace});
  if (options.max_restarts < 0 || least < duration::zero() || most > longest)
    throw error{errc::invalid_argument,
                "a supervisor's count cannot be negative, and its times are from 0 to a year"};
}

supervisor::~supervisor() {
  core_->end(error{errc::shutdown, "the supervisor was destroyed"});
}

detail::operation_info supervisor::about(const char* operation) const noexcept {
  return {&static_cast<detail::progress_engine&>(core_->face()), operation};
}

void supervisor::add(const child_options& child, starter start, detail::completion<void> done) {
  if (child.publish) {
    result<> checked = detail::attempt<void>([&] { detail::name_table::check_name(child.name); });
    if (!checked) return done(std::move(checked));
  }
  const int rank = child.rank < 0 ? core_->face().rank() : child.rank;
  auto added = std::make_shared<detail::supervision::child>(
      detail::supervision::child{std::string{child.name}, rank, child.publish, std::move(start)});
  detail::run_on_master(core_->face(), core_->add(core_, std::move(added)), std::move(done));
}

caf::strong_actor_ptr supervisor::find(std::string_view name) const {
  return core_->find(name);
}

void supervisor::start_stopping(detail::completion<void> done) {
  detail::run_on_master(core_->face(), core_->stop(core_, {}), std::move(done));
}

void supervisor::await_end(detail::completion<void> done) {
  core_->note_listener();
  core_->await_end(std::move(done));
}

}  // namespace odeon
