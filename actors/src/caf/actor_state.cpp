#include "odeon/actors/detail/caf/actor_state.hpp"

#include <caf/attachable.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/system_messages.hpp>

#include "caf/mailbox.hpp"

namespace odeon::detail {
namespace {

struct response_access : caf::scheduled_actor {
  static constexpr auto multiplexed = &response_access::multiplexed_responses_;
};

class end_hook final : public caf::attachable {
 public:
  end_hook(const void* key, std::function<void(const caf::error&)> hook) noexcept
      : key_{key}, hook_{std::move(hook)} {}

  void actor_exited(const caf::error& reason, caf::execution_unit*) override { hook_(reason); }
  bool matches(const token& what) override {
    return what.subtype == token::anonymous && what.ptr == key_;
  }

 private:
  const void* key_;
  std::function<void(const caf::error&)> hook_;
};

}  // namespace

bool is_awaiting_answer(const caf::scheduled_actor& actor) {
  return awaited_response(actor) != nullptr;
}

bool expects_answers(const caf::scheduled_actor& actor) {
  return is_awaiting_answer(actor) || !(actor.*response_access::multiplexed).empty();
}

bool has_skipped_messages(caf::scheduled_actor& actor) {
  return !actor.get_normal_queue().cache().empty() || !actor.get_urgent_queue().cache().empty();
}

bool has_streams(caf::scheduled_actor& actor) {
  return !actor.stream_managers().empty();
}

void wake(caf::abstract_actor& actor) {
  mark_mailbox(actor, [] {});
}

void send_shutdown(caf::abstract_actor& actor) {
  actor.eq_impl(caf::make_message_id(), nullptr, nullptr,
                caf::exit_msg{nullptr, caf::exit_reason::user_shutdown});
}

void add_end_hook(caf::abstract_actor& actor, const void* key,
                  std::function<void(const caf::error&)> hook) {
  actor.attach(std::make_unique<end_hook>(key, std::move(hook)));
}

void remove_end_hooks(caf::abstract_actor& actor, const void* key) {
  actor.detach({caf::attachable::token::anonymous, key});
}

void set_half_link(caf::abstract_actor& actor, caf::abstract_actor& other, bool is_linked) {
  actor.exclusive_critical_section(
      [&] { return is_linked ? actor.add_backlink(&other) : actor.remove_backlink(&other); });
}

}  // namespace odeon::detail
