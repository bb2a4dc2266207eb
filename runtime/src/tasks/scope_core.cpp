#include "tasks/scope_core.hpp"

#include <vector>

#include "odeon/runtime/runtime.hpp"
#include "tasks/task_pool.hpp"

namespace odeon {
namespace detail {

std::shared_ptr<scope_core> scope_core::make(task_place outer) {
  auto made = std::make_shared<scope_core>(*outer.pool);
  if (outer.within != nullptr) {
    outer.within->retain();
    const std::lock_guard guard{outer.within->lock_};
    made->outer_ = outer.within;
    made->next_ = std::exchange(outer.within->first_inner_, made.get());
    if (made->next_ != nullptr) made->next_->previous_ = made.get();
    made->status_ = outer.within->status_;
    made->has_failed_.store(!made->status_);
  }
  made->self_ = made;
  return made;
}

bool scope_core::try_retain(std::int64_t count) noexcept {
  std::int64_t seen = count_.load(std::memory_order_relaxed);
  while (seen != 0 && !count_.compare_exchange_weak(seen, seen + count)) {
  }
  return seen != 0;
}

void scope_core::retain(std::int64_t count) {
  if (!try_retain(count)) throw error{errc::misuse, "the scope has been joined, and has ended"};
}

void scope_core::release(std::int64_t count) noexcept {
  // A loop, since scopes may be nested deeper than a stack is.
  for (scope_core* next = this; next != nullptr && next->count_.fetch_sub(count) == count;
       count = 1)
    next = next->end();
}

scope_core* scope_core::end() noexcept {
  const std::shared_ptr<scope_core> last = std::move(self_);
  if (name.scope_number != 0) pool_.trade().forget(*this);
  if (outer_ != nullptr) {
    const std::lock_guard guard{outer_->lock_};
    (previous_ != nullptr ? previous_->next_ : outer_->first_inner_) = next_;
    if (next_ != nullptr) next_->previous_ = previous_;
  }
  std::unique_lock guard{lock_};
  result<> status = status_;
  guard.unlock();
  if (done_) (*done_)(std::move(status));
  return outer_;
}

bool scope_core::try_join(completion<void>& done) noexcept {
  {
    const std::lock_guard guard{lock_};
    if (std::exchange(is_joined_, true)) return false;
    done_.emplace(std::move(done));
  }
  release();
  return true;
}

result<> scope_core::check_left() noexcept {
  const std::lock_guard guard{lock_};
  if (is_joined_ || (outer_ != nullptr && outer_->has_failed())) return {};
  if (!status_)
    return error{cause().code(),
                 std::string{"a scope was left without a join, and has failed: "} + cause().what()};
  if (count_.load() == 1) return {};
  return error{errc::misuse, "a scope was left before its tasks had ended: join it, or cancel it"};
}

void scope_core::forsake(errc code, const char* why) noexcept {
  if (const std::lock_guard guard{lock_}; std::exchange(is_joined_, true)) return;
  fail({code, why});
  release();
}

void scope_core::fail(const error& cause) noexcept {
  if (has_failed()) return;
  const result<> status = cause;
  for (std::vector left{shared_from_this()}; !left.empty();) {
    const std::shared_ptr<scope_core> next = std::move(left.back());
    left.pop_back();
    std::unique_lock guard{next->lock_};
    if (!next->status_) continue;
    next->status_ = status;
    next->has_failed_.store(true);
    for (scope_core* inner = next->first_inner_; inner != nullptr; inner = inner->next_)
      left.push_back(inner->shared_from_this());
    const std::set<int> partners = std::exchange(next->partners_, {});
    const std::list<failure_watch::listener> listeners = std::exchange(next->listeners_, {});
    guard.unlock();
    for (const failure_watch::listener& each : listeners) each(cause);
    for (const int rank : partners) pool_.trade().tell_of_failure(*next, rank);
  }
}

void scope_core::add_partner(int rank) {
  const std::lock_guard guard{lock_};
  partners_.insert(rank);
}

failure_watch::failure_watch(scope_core& watched, listener tell) : watched_{watched} {
  if (const std::lock_guard guard{watched.lock_}; watched.status_) {
    place_ = watched.listeners_.insert(watched.listeners_.end(), std::move(tell));
    return;
  }
  tell(watched.cause());
}

failure_watch::~failure_watch() {
  const std::lock_guard guard{watched_.lock_};
  if (watched_.status_) watched_.listeners_.erase(place_);
}

scope& task_place::scope_face() const noexcept {
  return within->face();
}

void task_place::fail(const error& cause) const noexcept {
  if (within != nullptr) within->fail(cause);
}

scope_hold::scope_hold(task_place where) : where_{where} {
  if (where.within != nullptr) where.within->retain();
}

scope_hold::~scope_hold() {
  if (where_.within != nullptr) where_.within->release();
}

}  // namespace detail

scope::scope(runtime& rt) : scope{detail::task_place{&detail::task_pool::of(rt)}} {}

scope::scope(detail::task_place outer) : owned_{detail::scope_core::make(outer)} {
  tasks_ = {outer.pool, owned_.get()};
}

scope::~scope() {
  if (!owned_) return;
  if (const result<> lost = owned_->check_left(); !lost && !detail::is_unwinding())
    tasks_.host().engine().report_unhandled(lost.error());
  owned_->forsake(errc::cancelled, "the scope was left without a join");
}

void scope::cancel() const noexcept {
  tasks_.fail({errc::cancelled, "the scope was cancelled"});
}

bool scope::is_cancelled() const noexcept {
  return tasks_.within->has_failed();
}

void scope::join_start::operator()(detail::completion<void> done, bool) const {
  if (!self->owned_)
    return done(error{errc::misuse, "a task cannot join its own scope: give it one by nest()"});
  if (done->may_end_early()) done->on_early_end([core = self->owned_] { core->face().cancel(); });
  if (!self->owned_->try_join(done)) done(error{errc::misuse, "the scope has been joined before"});
}

detail::operation_info scope::join_start::about() const noexcept {
  return {&self->tasks_.host().engine(), "join"};
}

}  // namespace odeon
