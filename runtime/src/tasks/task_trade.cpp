#include "tasks/task_trade.hpp"

#include <algorithm>

#include "odeon/runtime/runtime.hpp"
#include "tasks/scope_core.hpp"
#include "tasks/task_pool.hpp"

namespace odeon::detail {
namespace {

/// Encoding this many keeps a worker from its own tasks for some 100 µs.
constexpr std::size_t most_in_a_loan = 512;

task_trade& trade_of(runtime& rt) noexcept {
  return task_pool::of(rt).trade();
}

struct is_idle {
  void operator()(runtime& rt, int asker) const { trade_of(rt).note_demand(asker); }
};

struct scope_has_failed {
  void operator()(runtime& rt, const task_ticket& name, errc code, const std::string& why) const {
    trade_of(rt).note_failure(name, {code, why});
  }
};

struct settle {
  task<task_outcome<void>> operator()(runtime& rt, const task_ticket& ticket) const {
    return outcome_of_task(settle_loan(rt, ticket));
  }
};

}  // namespace

template <class F, class... Args>
void task_trade::tell(int rank, const Args&... args) {
  if (is_closed_.load()) return;
  peer_link& link = host_->net().to(rank);
  remote_function<F, Args...>::template send<false>(host_->net(), link, place::scheduler, 0,
                                                    args...);
  link.flush();
}

void task_trade::attach(actor_rank& host) {
  host_ = &host;
  const int size = host.net().settings().size;
  for (int step = 1; step < size; step *= 2) note_demand((host.rank() + step) % size);
}

void task_trade::stop() {
  const std::lock_guard guard{lock_};
  is_stopped_ = true;
  idle_ranks_.clear();
  suppliers_.clear();
}

void task_trade::close() {
  is_closed_.store(true);
  stop();
  std::unique_lock guard{lock_};
  const auto parts = std::exchange(scopes_, {});
  guard.unlock();
  for (const auto& [key, part] : parts)
    if (part->name.victim != host_->rank()) part->forsake(errc::shutdown, "the runtime closed");
}

void task_trade::lose(const peer_link& link) {
  std::vector<std::shared_ptr<scope_core>> orphans;
  {
    const std::lock_guard guard{lock_};
    for (const auto& [key, part] : scopes_)
      if (part->name.victim == link.rank()) orphans.push_back(part);
  }
  for (const std::shared_ptr<scope_core>& part : orphans) {
    part->fail(link.refusal());
    part->forsake(errc::peer_lost, "");
  }
}

void task_trade::note_demand(int rank) {
  const std::vector<roster::member>& members = host_->net().job().members;
  if (rank < 0 || rank >= std::ssize(members)) reader::reject("no such rank asks for tasks");
  const bool is_near = members[static_cast<std::size_t>(rank)].host ==
                       members[static_cast<std::size_t>(host_->rank())].host;
  {
    const std::lock_guard guard{lock_};
    if (is_stopped_ || std::ranges::count(idle_ranks_, rank) != 0) return;
    idle_ranks_.insert(is_near ? idle_ranks_.end() : idle_ranks_.begin(), rank);
    has_demand_.store(true, std::memory_order_relaxed);
  }
  meet_demand();
}

void task_trade::meet_demand() {
  for (std::size_t surplus = pool_.surplus(); surplus != 0; surplus = pool_.surplus()) {
    std::unique_lock guard{lock_};
    const std::size_t sharers = idle_ranks_.size() + 1;
    has_demand_.store(sharers > 2, std::memory_order_relaxed);
    if (idle_ranks_.empty()) return;
    const int rank = idle_ranks_.back();
    idle_ranks_.pop_back();
    guard.unlock();
    peer_link& link = host_->net().to(rank);
    if (link.is_lost()) continue;
    if (lend(link, std::min((surplus + sharers - 1) / sharers, most_in_a_loan))) continue;
    // It has been given nothing, so it will not ask again.
    guard.lock();
    if (!is_stopped_) idle_ranks_.insert(idle_ranks_.begin(), rank);
    has_demand_.store(true, std::memory_order_relaxed);
    return;
  }
}

bool task_trade::lend(peer_link& link, std::size_t most) {
  if (!link.credit().has_room()) return false;
  task_list taken = pool_.take_movable(most);
  std::uint64_t sent = 0;
  for (std::unique_ptr<queued_task>& each : taken) {
    const scope_hold held{each->where, std::adopt_lock};
    std::unique_ptr<queued_task> work = std::move(each);
    scope_core* const within = held.where().within;
    if (within != nullptr && within->has_failed()) {
      work->drop(within->cause());
    } else if (!link.credit().has_room()) {
      pool_.push(work, true);
    } else {
      if (work->lend(link.rank(), ticket_for(within))) ++sent;
      if (within == nullptr) continue;
      within->add_partner(link.rank());
      // Behind the task, which a failure in between would have missed.
      if (within->has_failed()) tell_of_failure(*within, link.rank());
    }
  }
  link.flush();
  lent_.fetch_add(sent, std::memory_order_relaxed);
  pool_.count_ended(taken.size());
  return sent != 0;
}

task_ticket task_trade::ticket_for(scope_core* within) {
  const int self = host_->rank();
  if (within == nullptr) return {.victim = self};
  const std::lock_guard guard{lock_};
  if (within->name.scope_number == 0) {
    within->name = {self, self, ++scopes_named_};
    scopes_.emplace(scope_key{self, scopes_named_}, within->shared_from_this());
  }
  return {self, within->name.origin, within->name.scope_number};
}

void task_trade::ask_suppliers() {
  std::unique_lock guard{lock_};
  has_suppliers_.store(false, std::memory_order_relaxed);
  const std::set<int> asked = std::exchange(suppliers_, {});
  guard.unlock();
  for (const int rank : asked) tell<is_idle>(rank, host_->rank());
}

scope_hold task_trade::receive(const task_ticket& ticket) {
  const peer_link& link = host_->net().to(ticket.victim);
  if (link.is_lost()) throw link.refusal();
  std::unique_lock guard{lock_};
  if (is_closed_.load()) throw ended_early();
  if (!is_stopped_) suppliers_.insert(ticket.victim);
  has_suppliers_.store(true, std::memory_order_relaxed);
  if (ticket.scope_number == 0) return scope_hold{{&pool_}};

  const scope_key key{ticket.origin, ticket.scope_number};
  std::shared_ptr<scope_core>& part = scopes_[key];
  if (!part || !part->try_retain()) {
    part = scope_core::make({&pool_});
    part->name = ticket;
    part->retain();
  }
  part->add_partner(ticket.victim);
  scope_hold held{{&pool_, part.get()}, std::adopt_lock};
  const auto failed = std::ranges::find(failures_, key, &known_failure::first);
  const result<> status = failed != failures_.end() ? failed->second : result<>{};
  guard.unlock();
  if (!status) held.where().fail(status.error());
  return held;
}

void task_trade::note_failure(const task_ticket& name, const error& cause) {
  constexpr std::size_t most_remembered = 64;
  if (const std::shared_ptr<scope_core> part = find(name)) return part->fail(cause);
  const std::lock_guard guard{lock_};
  if (failures_.size() == most_remembered) failures_.erase(failures_.begin());
  failures_.emplace_back(scope_key{name.origin, name.scope_number}, cause);
}

std::shared_ptr<scope_core> task_trade::find(const task_ticket& ticket) {
  const std::lock_guard guard{lock_};
  const auto found = scopes_.find({ticket.origin, ticket.scope_number});
  return found != scopes_.end() ? found->second : nullptr;
}

void task_trade::forget(const scope_core& ended) noexcept {
  const std::lock_guard guard{lock_};
  const auto found = scopes_.find({ended.name.origin, ended.name.scope_number});
  if (found != scopes_.end() && found->second.get() == &ended) scopes_.erase(found);
}

void task_trade::tell_of_failure(const scope_core& failed, int rank) noexcept {
  constexpr std::size_t longest_text = 400;
  const std::string why{std::string_view{failed.cause().what()}.substr(0, longest_text)};
  tell<scope_has_failed>(rank, failed.name, failed.cause().code(), why);
}

scope_hold receive_task(runtime& rt, const task_ticket& ticket) {
  return trade_of(rt).receive(ticket);
}

future<> settle_loan(runtime& rt, const task_ticket& ticket) {
  auto [ended, done] = make_future<void>();
  const std::shared_ptr<scope_core> part = trade_of(rt).find(ticket);
  if (!part || part->name.victim != ticket.victim || !part->try_join(done)) done({});
  return std::move(ended);
}

void ask_to_settle(scope_hold held, int rank, const task_ticket& ticket) noexcept {
  const task_place at = held.where();
  if (at.pool->trade().is_closed()) return;
  auto heard = [held = std::move(held)](const result<>& outcome) {
    if (!outcome) held.where().fail(outcome.error());
  };
  call_for_outcome<settle, void>(at.host(), rank, std::move(heard), ticket);
}

}  // namespace odeon::detail
