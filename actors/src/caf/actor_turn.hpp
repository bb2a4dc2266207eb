#pragma once

// Takes the place of `scheduled_actor::resume` for an actor with no
// stream. That function visits four queues and reads the clock for each message, which is a third
// of its cost.

#include <caf/logger.hpp>
#include <caf/scheduled_actor.hpp>

#include "caf/actor_failures.hpp"
#include "caf/actor_host.hpp"
#include "caf/arrived_message.hpp"
#include "caf/behavior_call.hpp"
#include "caf/ended_actors.hpp"

namespace odeon::detail {

/// Gives a runnable actor its messages, one at a time.
class actor_turn {
  template <std::size_t Index>
  auto& queue() noexcept {
    return std::get<Index>(actor_.mailbox().queue().queues());
  }

 public:
  /// `current` points to a message for as long as that is being handled.
  actor_turn(caf::scheduled_actor& actor, actor_host& host, request_tracker& requests,
             caf::mailbox_element*& current) noexcept
      : actor_{actor},
        unit_{host.system().dummy_execution_unit()},
        host_{host},
        requests_{requests},
        current_{current} {}

  /// Asks `is_over()` between messages. Returns whether the actor is still runnable. If it is not,
  /// another worker may be running it already.
  ///
  /// CAF takes urgent messages for as long as there are any. So a turn that ends among them takes
  /// one ordinary message more.
  template <class IsOver>
  bool run(IsOver is_over) {
    if (!actor_.activate(unit_)) {
      drop_late_messages(actor_);
      return false;
    }
    for (bool first = true;; first = false) {
      actor_.mailbox().fetch_more();
      const bool streams = has_streams();
      if (!streams && !has_urgent() && queue<caf::scheduled_actor::normal_queue_index>().empty()) {
        renew_timeout();
        track_skipped();
        if (actor_.mailbox().try_block()) return false;
      } else if (!first && is_over()) {
        if (has_passed_ && has_urgent() && !take_ordinary()) return false;
        renew_timeout();
        return true;
      } else if (!(streams && !has_last_mail() ? leave_to_caf()
                   : has_urgent()              ? take_urgent()
                                               : take_ordinary())) {
        return false;
      }
    }
  }

 private:
  bool has_urgent() noexcept { return !queue<caf::scheduled_actor::urgent_queue_index>().empty(); }

  bool has_streams() noexcept {
    using actor = caf::scheduled_actor;
    return !queue<actor::upstream_queue_index>().empty() ||
           !queue<actor::downstream_queue_index>().queues().empty() ||
           !actor_.stream_managers().empty();
  }

  /// Whether the job is ending, and an actor that has streams has other mail next. CAF's own loop
  /// would not tell what becomes of that.
  bool has_last_mail() {
    if (host_.phase() != job_phase::dismissing) return false;
    const caf::mailbox_element* const next =
        queue<caf::scheduled_actor::normal_queue_index>().peek();
    return has_urgent() || (next != nullptr && !holds<caf::open_stream_msg>(*next));
  }

  [[nodiscard]] bool is_quitting() const {
    return actor_.getf(caf::abstract_actor::is_shutting_down_flag);
  }

  /// These four return whether the turn may go on.
  bool take_ordinary() {
    has_passed_ = false;
    if (!take_from(queue<caf::scheduled_actor::normal_queue_index>())) return false;
    if (auto& urgent = queue<caf::scheduled_actor::urgent_queue_index>();
        has_taken_ && !urgent.cache().empty()) [[unlikely]]
      urgent.flush_cache();
    return true;
  }

  [[gnu::noinline]] bool take_urgent() {
    has_passed_ = true;
    if (!take_from(queue<caf::scheduled_actor::urgent_queue_index>())) return false;
    if (has_taken_) retry_ordinary();
    return true;
  }

  /// After each message, the actor may be ready for what it has skipped in either queue.
  bool take_from(auto& messages) {
    using outcome = caf::scheduled_actor::activation_result;
    constexpr int cleaned_up = caf::abstract_actor::is_cleaned_up_flag;
    bool alive = true;
    bool is_told_to_quit = false;
    auto take = [&](caf::mailbox_element& message) {
      if (message.mid.is_response()) host_.timeouts().cancel_answered(actor_, message.mid);
      const bool is_call = behavior_call::applies(actor_, message);
      if (is_call) {
        if (actor_.getf(actor_flags::has_skipped)) [[unlikely]]
          forget_skipped(actor_);
        requests_.begin(actor_, message);
      } else {
        track_skipped();
      }
      // With that flag, `finalize` does nothing.
      is_told_to_quit = host_.runs_exit_handler_of(actor_);
      if (is_told_to_quit) [[unlikely]] {
        if (is_quitting()) report_if_late(actor_, message);
        actor_.setf(cleaned_up);
      }
      current_ = &message;
      const outcome taken = is_call ? behavior_call{actor_, message, requests_, host_.phase()}.run()
                                    : actor_.reactivate(message);
      current_ = nullptr;
      if (is_told_to_quit) [[unlikely]] {
        actor_.unsetf(cleaned_up);
        if (is_quitting() && !actor_.stream_managers().empty()) keep_mailbox_open(actor_);
      }
      if (is_call) requests_.end(actor_, message, taken == outcome::skipped);
      if (taken == outcome::skipped) {
        if (host_.phase() == job_phase::dismissing &&
            message.content().match_elements<caf::exit_msg>())
          fail_awaited_request(actor_);
        expect_handler_again(message);
        return caf::intrusive::task_result::skip;
      }
      handled_ |= taken == outcome::success || is_told_to_quit;
      // After an exception it may still have streams to close.
      alive = taken == outcome::success || (is_told_to_quit ? actor_.alive() : !actor_.finalize());
      return caf::intrusive::task_result::stop;
    };
    has_taken_ = messages.new_round(1, take).consumed_items;
    if (!alive && is_told_to_quit) [[unlikely]]
      end_with_open_mailbox(actor_);
    return alive;
  }

  bool leave_to_caf() {
    has_passed_ = has_urgent();
    if (has_passed_) retry_ordinary();
    renew_timeout();
    track_skipped();
    // With a logger, which each spawn sets again, CAF takes a shared lock twice for each message.
    caf::logger::set_current_actor_system(nullptr);
    host_.timeouts().cancel_answered(actor_);
    if (caf::mailbox_element* const next = actor_.peek_at_next_mailbox_element();
        next != nullptr && behavior_call::applies(actor_, *next))
      requests_.follow(actor_, *next);
    try {
      return actor_.resume(unit_, 1) == caf::resumable::resume_later;
    } catch (...) {
      end_for_stream_exception(actor_);
      return false;
    }
  }

  /// An urgent message may make the actor ready for ordinary ones that it has skipped.
  void retry_ordinary() { queue<caf::scheduled_actor::normal_queue_index>().flush_cache(); }

  /// Before the actor may come to rest, or be ended by an exit message.
  void track_skipped() {
    using actor = caf::scheduled_actor;
    if (actor_.getf(actor_flags::has_skipped) ||
        !queue<actor::normal_queue_index>().cache().empty() ||
        !queue<actor::urgent_queue_index>().cache().empty()) [[unlikely]]
      note_skipped(actor_);
  }

  void renew_timeout() {
    if (std::exchange(handled_, false)) actor_.set_receive_timeout();
  }

  caf::scheduled_actor& actor_;
  caf::execution_unit* unit_;
  actor_host& host_;
  request_tracker& requests_;
  caf::mailbox_element*& current_;
  bool handled_ = false;
  /// Whether the last `take_from` found a message that the actor did not skip.
  bool has_taken_ = false;
  /// Whether the last message was urgent.
  bool has_passed_ = false;
};

}  // namespace odeon::detail
