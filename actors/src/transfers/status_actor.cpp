#include "transfers/status_actor.hpp"

#include <caf/actor_system.hpp>
#include <caf/sec.hpp>
#include <caf/system_messages.hpp>

#include "caf/inline_actor.hpp"
#include "odeon/actors/errors.hpp"

namespace odeon::detail {
namespace {

class status_actor final : public inline_actor {
 public:
  status_actor(caf::actor_config& config, std::function<caf::message()> report,
               std::function<void()> stop)
      : inline_actor{config}, report_{std::move(report)}, stop_{std::move(stop)} {}

  void on_message(caf::mailbox_element& message) override {
    const caf::type_erased_tuple& content = message.content();
    const bool has_ended = has_told_observers(*this);
    if (content.match_elements<caf::exit_msg>()) {
      // As for any actor, the normal end of a linked one changes nothing.
      if (!has_ended && content.get_as<caf::exit_msg>(0).reason) stop_();
    } else if (message.sender && !message.mid.is_response()) {
      const bool asks = content.match_elements<caf::atom_value>() &&
                        content.get_as<caf::atom_value>(0) == caf::get_atom_v;
      if (asks && !has_ended) return answer(message, report_());
      if (message.mid.is_request())
        answer(message,
               caf::make_message(caf::make_error(has_ended ? caf::sec::request_receiver_down
                                                           : caf::sec::unexpected_message)));
    }
  }

 private:
  void answer(const caf::mailbox_element& question, caf::message content) {
    question.sender->enqueue(ctrl(), question.mid.response_id(), std::move(content), nullptr);
  }

  std::function<caf::message()> report_;
  std::function<void()> stop_;
};

}  // namespace

caf::actor make_status_actor(caf::actor_system& system, std::function<caf::message()> report,
                             std::function<void()> stop) {
  return caf::actor_cast<caf::actor>(
      inline_actor::make<status_actor>(system, std::move(report), std::move(stop)));
}

void end_status_actor(const caf::actor& handle, const result<>& status) {
  static_cast<status_actor*>(caf::actor_cast<caf::abstract_actor*>(handle))
      ->end(status ? caf::error{} : make_error(status.error()));
}

}  // namespace odeon::detail
