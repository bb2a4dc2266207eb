#include "caf/unanswered_requests.hpp"

#include <algorithm>
#include <atomic>
#include <caf/make_actor.hpp>
#include <caf/monitorable_actor.hpp>
#include <ranges>

#include "caf/actor_failures.hpp"
#include "caf/actor_host.hpp"
#include "caf/mailbox.hpp"
#include "caf/request_relay.hpp"
#include "odeon/actors/errors.hpp"

namespace odeon::detail {

/// The last stage of a request, which turns what it is given into the answer. As the last stage of
/// a one-way message with no sender, it reports what must not be dropped.
class answer_relay final : public caf::monitorable_actor, public request_relay {
 public:
  enum class status : std::uint8_t { in_handler, listed, settled };

  answer_relay(caf::actor_config& config, std::shared_ptr<unanswered_requests> table)
      : monitorable_actor{config}, table_{std::move(table)} {}
  answer_relay(const answer_relay&) = delete;
  answer_relay& operator=(const answer_relay&) = delete;
  ~answer_relay() override {
    if (state.load() != status::listed) return;
    const caf::strong_actor_ptr actor = answerer.lock();
    table_->note_dropped(listed_as, !actor || actor->get()->getf(is_shutting_down_flag));
  }

  static answer_relay& in(const caf::strong_actor_ptr& handle) noexcept {
    return *static_cast<answer_relay*>(handle->get());
  }

  void settle() override {
    if (state.exchange(status::settled) == status::listed) table_->erase(*this);
  }

  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* unit) override {
    settle();
    caf::strong_actor_ptr next;
    if (message->stages.empty()) {
      if (!message->sender) return report(message->content());
      if (message->content().match_elements<caf::open_stream_msg>()) {
        // The requester is the stream's sink.
        next = message->sender;
        return next->enqueue(std::move(message), unit);
      }
      next = std::exchange(message->sender, answerer.lock());
      message->mid = message->mid.response_id();
    } else {
      next = std::move(message->stages.back());
      message->stages.pop_back();
    }
    if (next) next->enqueue(std::move(message), unit);
  }
  using monitorable_actor::enqueue;

  std::atomic<status> state{status::settled};
  /// For a request.
  caf::weak_actor_ptr answerer;
  /// For a one-way message.
  caf::actor_id answerer_id = caf::invalid_actor_id;
  /// Written under the table's lock.
  unanswered_requests::key listed_as;

 private:
  void report(const caf::type_erased_tuple& answer) const {
    if (answer.match_elements<caf::open_stream_msg>()) {
      table_->note_lost_error(answerer_id,
                              {errc::misuse, "it has begun a stream that has no sink"});
    } else if (answer.match_elements<caf::error>() && is_failure(answer.get_as<caf::error>(0))) {
      table_->note_lost_error(answerer_id, from_actor_error(answer.get_as<caf::error>(0)));
    }
  }

  std::shared_ptr<unanswered_requests> table_;
};

namespace {

/// Past this many, the oldest request whose promise was dropped fails at once. Its requester has
/// most likely timed out, and the table takes no more than 4 MiB.
constexpr std::size_t most_dropped = 16'384;

class exit_notice final : public bookkeeping {
 public:
  exit_notice(std::shared_ptr<unanswered_requests> table, caf::actor_id actor) noexcept
      : table_{std::move(table)}, actor_{actor} {}

  void actor_exited(const caf::error& reason, caf::execution_unit*) override {
    table_->note_exit(actor_, reason);
  }

 private:
  std::shared_ptr<unanswered_requests> table_;
  caf::actor_id actor_;
};

/// The answer to what an actor owes when it ends for that reason.
caf::error failure_for(const caf::error& reason, job_phase phase) {
  if (phase == job_phase::dismissing && reason != caf::sec::runtime_error)
    return make_error({errc::shutdown, "the job ended before the answer"});
  std::string text = "the actor has ended without answering";
  if (reason == caf::exit_reason::unreachable)
    return {reason.code(), reason.category(), caf::make_message(text)};
  if (reason) text.append(": ").append(from_actor_error(reason).what());
  return caf::make_error(caf::sec::request_receiver_down, text);
}

auto entries_of(auto& table, caf::actor_id actor) {
  return std::ranges::subrange{table.lower_bound({actor, 0}), table.lower_bound({actor + 1, 0})};
}

}  // namespace

[[gnu::noinline]] void unanswered_requests::add(caf::abstract_actor& actor, answer_relay& relay,
                                                const caf::strong_actor_ptr& requester,
                                                caf::message_id response) {
  {
    const std::lock_guard guard{lock_};
    if (owner_ == nullptr) return;
    // The actor that it was delegated to may be taking it just now.
    auto expected = answer_relay::status::in_handler;
    if (!relay.state.compare_exchange_strong(expected, answer_relay::status::listed)) return;
    relay.listed_as = {actor.id(), ++last_serial_};
    entries_.emplace(relay.listed_as, entry{requester, response});
    if (!attached_.insert(actor.id()).second) return;
  }
  actor.attach(std::make_unique<exit_notice>(shared_from_this(), actor.id()));
}

void unanswered_requests::erase(const answer_relay& relay) {
  table::node_type erased;
  const std::lock_guard guard{lock_};
  erased = entries_.extract(relay.listed_as);
}

void unanswered_requests::note_dropped(const key& request, bool is_actor_ending) {
  std::unique_lock guard{lock_};
  const auto found = entries_.find(request);
  if (found == entries_.end()) return;
  table::node_type ended;
  // No report of deadlock would end a client's wait.
  const bool is_clients = found->second.requester->get()->getf(actor_flags::client);
  if (found->second.failure || (is_clients && !is_actor_ending)) {
    ended = entries_.extract(found);
  } else {
    found->second.is_dropped = true;
    dropped_.push_back(request);
    if (dropped_.size() <= most_dropped) return;
    ended = entries_.extract(dropped_.front());
    dropped_.pop_front();
  }
  guard.unlock();
  if (!ended) return;
  const entry& hopeless = ended.mapped();
  fail(hopeless, hopeless.failure ? hopeless.failure
                                  : make_error({errc::actor_error,
                                                "the actor has dropped its promise to answer"}));
}

void unanswered_requests::note_lost_error(caf::actor_id actor, const error& cause) {
  std::unique_lock guard{lock_};
  const auto engine = owner_ != nullptr ? owner_->runner().weak_ref().lock() : nullptr;
  guard.unlock();
  if (engine) report_lost_error(*engine, "actor " + std::to_string(actor), cause);
}

void unanswered_requests::note_exit(caf::actor_id actor, const caf::error& reason) {
  {
    const std::lock_guard guard{lock_};
    attached_.erase(actor);
    if (entries_of(entries_, actor).empty()) return;
    const caf::error failure = failure_for(reason, owner_->phase());
    for (auto& [name, request] : entries_of(entries_, actor)) request.failure = failure;
  }
  fail_all_of(actor, true);
  fail_when_idle(actor);
}

/// What is left was either delegated, and is in a mailbox, or has a promise that outlives its
/// actor. Once no actor can run, every mailbox has been seen, except those of blocking actors.
void unanswered_requests::fail_when_idle(caf::actor_id actor) {
  std::unique_lock guard{lock_};
  if (entries_of(entries_, actor).empty()) return;
  const actor_host& host = *owner_;
  guard.unlock();
  host.runner().watch_idleness([this, &host, actor] {
    if (!has_any(actor)) return true;
    if (!host.runner().is_at_rest() || host.threads().has_blocking()) return false;
    // An answer may end an actor, which must not happen inside a watch.
    host.runner().set_alarm(host.runner().now(), [this, actor] { fail_all_of(actor, false); });
    return true;
  });
}

void unanswered_requests::fail_all_of(caf::actor_id actor, bool only_dropped) {
  std::vector<entry> failed;
  {
    const std::lock_guard guard{lock_};
    for (auto [next, end] = entries_of(entries_, actor); next != end;)
      if (const auto each = next++; each->second.is_dropped || !only_dropped)
        failed.push_back(std::move(entries_.extract(each).mapped()));
  }
  for (const entry& each : failed) fail(each, each.failure);
}

void unanswered_requests::fail(const entry& request, const caf::error& failure) {
  request.requester->enqueue(nullptr, request.response, caf::make_message(failure), nullptr);
}

bool unanswered_requests::has_any(caf::actor_id actor) const {
  const std::lock_guard guard{lock_};
  return !entries_of(entries_, actor).empty();
}

bool unanswered_requests::has_promised(caf::actor_id actor) const {
  const std::lock_guard guard{lock_};
  return std::ranges::any_of(entries_of(entries_, actor), [](const auto& each) {
    return !each.second.is_dropped && !has_ended(each.second.requester);
  });
}

void unanswered_requests::close() {
  table forgotten;
  const std::lock_guard guard{lock_};
  owner_ = nullptr;
  forgotten.swap(entries_);
}

void request_tracker::begin(const caf::abstract_actor& actor, caf::mailbox_element& message) {
  if (!message.stages.empty()) hand_over_request(message.stages);
  const bool is_request = message.mid.is_request();
  if (is_request ? !message.sender : message.sender || !message.stages.empty()) return;
  if (!relay_) {
    caf::actor_system& system = actor.home_system();
    caf::actor_config config;
    relay_ = caf::make_actor<answer_relay, caf::strong_actor_ptr>(
        caf::invalid_actor_id, system.node(), &system, config, table_.shared_from_this());
  }
  answer_relay& relay = answer_relay::in(relay_);
  // Another thread gets at the relay only through a mailbox or a lock, which orders this.
  relay.state.store(answer_relay::status::in_handler, std::memory_order_relaxed);
  if (is_request) {
    if (relay.answerer.get() != actor.ctrl()) relay.answerer = actor.ctrl();
    requester_ = message.sender;
    response_ = message.mid.response_id();
  } else {
    relay.answerer_id = actor.id();
  }
  is_following_ = true;
  if (message.stages.empty() && !spare_stack_.empty()) return message.stages.swap(spare_stack_);
  spare_stack_.clear();
  message.stages.push_back(relay_);
}

bool request_tracker::take_back(caf::mailbox_element& message) noexcept {
  if (!remove_relay(message)) return false;
  answer_relay::in(relay_).state.store(answer_relay::status::settled, std::memory_order_relaxed);
  return true;
}

bool request_tracker::remove_relay(caf::mailbox_element& message) noexcept {
  if (!is_following_ || message.stages.empty() || message.stages.back() != relay_) return false;
  message.stages.size() == 1 ? message.stages.swap(spare_stack_) : message.stages.pop_back();
  return true;
}

void request_tracker::end(caf::scheduled_actor& actor, caf::mailbox_element& message,
                          bool was_skipped) {
  if (!is_following_) return;
  remove_relay(message);
  const bool is_open = requester_ && !was_skipped && !has_answered();
  if (is_open) table_.add(actor, answer_relay::in(relay_), requester_, response_);
  requester_.reset();
  is_following_ = false;
  // Pairs with the release of the last other reference: its holder has finished with the relay.
  if (is_open || relay_->strong_refs.load(std::memory_order_acquire) != 1 + spare_stack_.size())
    let_go();
}

[[gnu::noinline]] void request_tracker::follow(caf::abstract_actor& actor,
                                               caf::mailbox_element& message) {
  begin(actor, message);
  if (!std::exchange(is_following_, false)) return;
  if (requester_) table_.add(actor, answer_relay::in(relay_), requester_, response_);
  requester_.reset();
  let_go();
}

void request_tracker::follow_blocking(caf::abstract_actor& actor, caf::mailbox_element& message) {
  if (!message.mid.is_response() && !is_system_message(message)) follow(actor, message);
}

void request_tracker::let_go() noexcept {
  spare_stack_.clear();
  relay_.reset();
}

bool request_tracker::has_answered() const noexcept {
  return requester_ && answer_relay::in(relay_).state.load() == answer_relay::status::settled;
}

}  // namespace odeon::detail
