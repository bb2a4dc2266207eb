#pragma once

// Takes the place of `scheduled_actor::reactivate` for a message that goes
// to the actor's behavior. That function drops an error that nobody is there to take.

#include <caf/detail/invoke_result_visitor.hpp>
#include <caf/scheduled_actor.hpp>

#include "caf/actor_failures.hpp"
#include "caf/actor_host.hpp"
#include "caf/inline_actor.hpp"
#include "caf/mailbox.hpp"
#include "caf/unanswered_requests.hpp"

namespace odeon::detail {

/// Gives one message to an actor's behavior, and sends what the handler returns.
class behavior_call final : caf::detail::invoke_result_visitor {
 public:
  using outcome = caf::scheduled_actor::activation_result;

  behavior_call(caf::scheduled_actor& actor, caf::mailbox_element& message,
                request_tracker& requests, job_phase phase) noexcept
      : actor_{actor}, message_{message}, requests_{requests}, phase_{phase} {}

  /// Otherwise CAF skips the message or takes it itself.
  static bool applies(caf::scheduled_actor& actor, const caf::mailbox_element& message) {
    return !message.mid.is_response() && awaited_response(actor) == nullptr &&
           !actor.bhvr_stack().empty() && !is_system_message(message);
  }

  outcome run() {
    constexpr int timeout_flag = caf::abstract_actor::has_timeout_flag;
    actor_.current_mailbox_element(&message_);
    const bool had_timeout = actor_.getf(timeout_flag);
    if (had_timeout) actor_.unsetf(timeout_flag);
    try {
      if (!is_taken()) {
        if (had_timeout) actor_.setf(timeout_flag);
        return outcome::skipped;
      }
      actor_.bhvr_stack().cleanup();
      return actor_.finalize() ? outcome::terminated : outcome::success;
    } catch (...) {
      if (requests_.has_answered()) message_.mid.mark_as_answered();
      end_for_exception(actor_, message_);
      return outcome::terminated;
    }
  }

 private:
  bool is_taken() {
    const caf::match_case::result match = actor_.bhvr_stack().back()(*this, message_.content());
    if (match != caf::match_case::no_match) return match != caf::match_case::skip;
    caf::result<caf::message> answer = call_default_handler(actor_, message_);
    // `caf::drop` answers with that error, which would end a sender that expects no answer.
    return (message_.mid.is_async() && answer.err == caf::sec::unexpected_message) || visit(answer);
  }

  void operator()() override {}
  void operator()(const caf::none_t&) override {
    answer_with(caf::error{caf::sec::unexpected_response});
  }
  void operator()(caf::message& answer) override {
    if (!message_.mid.is_async()) return answer_request(answer);
    if (answer.empty()) return;
    if (phase_ != job_phase::dismissing || !message_.sender || !message_.stages.empty())
      return answer_with(std::move(answer));
    // Its sender has not asked for it, and may quit first. With that mark it counts as no loss.
    caf::message_id unasked = caf::make_message_id();
    unasked.mark_as_answered();
    message_.sender->enqueue(actor_.ctrl(), unasked, std::move(answer), nullptr);
  }
  void operator()(caf::error& answer) override {
    const bool is_unheard = requests_.take_back(message_) && !message_.sender;
    if (is_failure(answer) && message_.mid.is_async() && (is_unheard || has_ended(message_.sender)))
      return report_lost_error(actor_, answer);
    answer_with(std::move(answer));
  }

  /// A proxy encodes the answer at once, so that needs no promise and no element on the heap.
  void answer_request(caf::message& answer) {
    class borrowed_element final : public caf::mailbox_element {
     public:
      borrowed_element(caf::strong_actor_ptr&& from, caf::message_id id, caf::message& answer)
          : mailbox_element{std::move(from), id, {}}, answer_{answer} {}

      caf::type_erased_tuple& content() override { return answer_.content(); }
      [[nodiscard]] const caf::type_erased_tuple& content() const override {
        return *answer_.cvals();
      }
      caf::message move_content_to_message() override { return std::move(answer_); }
      [[nodiscard]] caf::message copy_content_to_message() const override { return answer_; }

     private:
      caf::message& answer_;
    };

    requests_.take_back(message_);
    caf::abstract_actor* const asker = message_.sender ? message_.sender->get() : nullptr;
    if (asker == nullptr || !asker->getf(actor_flags::any_proxy) || !message_.stages.empty() ||
        message_.mid.is_answered() || !message_.mid.is_request() || !answer.cvals())
      return send_answer(std::move(answer));
    borrowed_element response{actor_.ctrl(), message_.mid.response_id(), answer};
    message_.mid.mark_as_answered();
    static_cast<inline_actor*>(asker)->on_message(response);
  }

  void answer_with(auto&& answer) {
    requests_.take_back(message_);
    send_answer(std::forward<decltype(answer)>(answer));
  }

  void send_answer(auto&& answer) {
    if (!message_.sender && message_.stages.empty()) return;
    caf::response_promise promise = actor_.make_response_promise();
    if (promise.pending()) promise.deliver(std::forward<decltype(answer)>(answer));
  }

  caf::scheduled_actor& actor_;
  caf::mailbox_element& message_;
  request_tracker& requests_;
  job_phase phase_;
};

}  // namespace odeon::detail
