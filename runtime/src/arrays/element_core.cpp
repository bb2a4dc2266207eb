#include "odeon/runtime/detail/arrays/element_core.hpp"

#include <fmt/format.h>

#include <mutex>

#include "odeon/actors/in_actor.hpp"
#include "odeon/runtime/detail/arrays/array_core.hpp"

namespace odeon::detail {
namespace {

/// Beside the measured time. It is all that a turn weighs in a simulation.
constexpr duration cost_of_a_turn = std::chrono::nanoseconds{200};

error is_busy(const char* why) {
  return {errc::unavailable, why};
}

}  // namespace

struct element_core::visits {
  std::vector<visitor> waiting;
  /// Those for whom the message of that number is in the mailbox.
  std::vector<visitor> announced;
  std::uint64_t serial = 0;
  /// Whether the actor has come to rest without taking that message.
  bool was_passed_over = false;
};

element_core::element_core(caf::event_based_actor& self, element_seed given)
    : is_new_{!given.state}, actor_{self}, seed_{std::move(given)} {
  add_flags(self, actor_flags::watched);
}

element_core::~element_core() = default;

caf::behavior element_core::begin() {
  array_core& array = *seed_.array;
  caf::behavior first = array.kind().behave(*this);
  if (const std::shared_ptr<const packed_state> state = std::move(seed_.state)) {
    const result<> loaded = attempt<void>([&] {
      reader in{state->bytes, &array.host().net().handles(), state->from};
      load_from(in);
      in.expect_end();
    });
    if (!loaded)
      array.host().engine().fail(
          {loaded.error().code(), fmt::format("{} has moved, and cannot read its own state: {}",
                                              array.name_of(seed_.number), loaded.error().what())});
  }
  return first;
}

void element_core::wake() {
  detail::wake(actor_);
}

void element_core::visit(visitor work) {
  {
    const std::lock_guard guard{lock_};
    if (!visits_) visits_ = std::make_unique<visits>();
    visits_->waiting.push_back(std::move(work));
    has_visits_.store(true);
  }
  wake();
  check_visits(false);
}

std::string element_core::role() const {
  return seed_.array->name_of(seed_.number);
}

void element_core::held_back() {
  is_held_back_.store(true);
  check_visits(false);
}

void element_core::before_turn() {
  is_held_back_.store(false, std::memory_order_relaxed);
  if (!has_visits_.load()) [[likely]]
    return;
  std::unique_lock guard{lock_};
  if (visits_->announced.empty() && !visits_->waiting.empty()) {
    visits_->announced.swap(visits_->waiting);
    visits_->was_passed_over = false;
    const std::uint64_t serial = ++visits_->serial;
    guard.unlock();
    actor_place{&actor_}.open().post([this, serial] { admit(serial); });
  } else if (visits_->was_passed_over && is_awaiting_answer(actor_)) {
    guard.unlock();
    turn_away(is_busy("it awaits an answer"), false);
  }
}

void element_core::after_turn(duration taken, bool is_resting) {
  load_.fetch_add((taken + cost_of_a_turn).count());
  check_visits(is_resting);
}

void element_core::check_visits(bool is_resting) {
  if (!has_visits_.load()) [[likely]]
    return;
  if (has_ended(actor_)) return turn_away({errc::actor_error, "it has ended"}, true);
  // What would give it room may be a message that waits for this visit to end.
  if (is_held_back_.load()) return turn_away(is_busy("it is held back by a full link"), true);
  if (!is_resting) return;
  {
    const std::lock_guard guard{lock_};
    visits_->was_passed_over = true;
  }
  wake();
}

void element_core::admit(std::uint64_t serial) {
  std::unique_lock guard{lock_};
  if (serial != visits_->serial) return;
  const std::vector<visitor> visitors = std::exchange(visits_->announced, {});
  has_visits_.store(!visits_->waiting.empty());
  guard.unlock();
  const result<> status = obstacle();
  for (const visitor& work : visitors) work(*this, status);
}

void element_core::turn_away(const error& cause, bool waiting_too) {
  std::unique_lock guard{lock_};
  std::vector<visitor> visitors = std::exchange(visits_->announced, {});
  if (waiting_too)
    for (visitor& each : std::exchange(visits_->waiting, {})) visitors.push_back(std::move(each));
  has_visits_.store(!visits_->waiting.empty());
  guard.unlock();
  for (const visitor& work : visitors) work(*this, cause);
}

result<> element_core::obstacle() const {
  if (expects_answers(actor_)) return is_busy("it awaits an answer");
  if (unanswered.load() != 0) return is_busy("it owes an answer");
  if (has_skipped_messages(actor_)) return is_busy("it has skipped a message");
  if (has_streams(actor_)) return is_busy("it is part of a stream");
  return {};
}

void element_core::retire() {
  clear_state();
  actor_.become(caf::behavior{[](caf::atom_constant<caf::atom("odeon.gone")>) {}});
  actor_.set_down_handler([](caf::scheduled_actor*, caf::down_msg&) {});
  actor_.set_exit_handler(caf::scheduled_actor::default_exit_handler);
  actor_.set_error_handler([](caf::scheduled_actor*, caf::error&) {});
  actor_.set_default_handler([this](caf::scheduled_actor*, caf::message_view& content) {
    caf::mailbox_element& got = *actor_.current_mailbox_element();
    auto passed = caf::make_mailbox_element(got.sender, got.mid, got.stages,
                                            content.move_content_to_message());
    static_cast<void>(seed_.array->send(seed_.number, std::move(passed), 0));
    return caf::result<caf::message>{caf::delegated<caf::message>{}};
  });
}

}  // namespace odeon::detail
