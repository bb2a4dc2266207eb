// Reads what a guest sends, and holds a client to its limits.
// Extends CAF's internals: knows which messages an actor takes for orders of the system.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <caf/system_messages.hpp>

#include "delivery/switchboard.hpp"
#include "guests/guest_handles.hpp"
#include "guests/guest_intake.hpp"
#include "guests/guest_proxy.hpp"
#include "guests/guest_requests.hpp"
#include "odeon/actors/detail/codec.hpp"
#include "odeon/actors/detail/guest.hpp"
#include "odeon/actors/errors.hpp"
#include "remote/envelope.hpp"

namespace odeon::detail {
namespace {

/// No handler of the actor's sees these, and most of them would end it.
bool is_order_of_system(const caf::mailbox_element& message) {
  const caf::type_erased_tuple& content = message.content();
  return message.mid.is_stream_message() || content.match_elements<caf::error>() ||
         content.match_elements<caf::exit_msg>() || content.match_elements<caf::down_msg>() ||
         content.match_elements<caf::timeout_msg>() ||
         content.match_elements<caf::open_stream_msg>();
}

}  // namespace

/// What a message on a channel or for a tag holds of its guest's allowance.
class guest::share final : public creditor {
 public:
  enum class kind : std::uint8_t { for_actor, for_tag };

  /// Without `on_channel`, the credit is the link's own.
  static credit_note of(guest& from, kind what, std::uint64_t cost, credit_note on_channel) {
    from.charge(cost);
    if (what == kind::for_actor) from.intake_->note_read();
    return {std::make_shared<share>(from.shared_from_this(), what, std::move(on_channel)), cost};
  }

  share(std::shared_ptr<guest> from, kind what, credit_note on_channel) noexcept
      : from_{std::move(from)}, what_{what}, on_channel_{std::move(on_channel)} {}

  void consumed(std::uint64_t cost) noexcept override {
    from_->held_ -= cost;
    if (what_ == kind::for_actor) from_->intake_->note_gone();
    if (!on_channel_.to() && !from_->link_.is_lost()) from_->link_.release(cost);
  }

  void handled(std::uint64_t receipt, bool was_delivered) noexcept override {
    on_channel_.to()->handled(receipt, was_delivered);
  }

 private:
  std::shared_ptr<guest> from_;
  kind what_;
  credit_note on_channel_;
};

void guest::check_queue(std::uint64_t more) const {
  // A client's own runtime stops at the limit, but for one message, and its channels come on top.
  const std::uint64_t waiting = held_.load() + more;
  if (terms_.is_client && waiting > (2 * terms_.queue) + terms_.max_message)
    throw error{errc::overloaded,
                fmt::format("the client floods: {} of its bytes wait, and client_queue is {}",
                            waiting, terms_.queue)};
}

void guest::check_offers(std::size_t count) const {
  if (terms_.is_client && count >= most_offers)
    throw error{
        errc::overloaded,
        fmt::format("more than {} transfers of the client wait for a receive", most_offers)};
}

void guest::charge(std::uint64_t cost) {
  check_queue(0);
  held_ += cost;
  if (terms_.is_client) count_up(terms_.counts->messages_in);
}

/// Of a message to an actor that came on the link itself.
void guest::consumed(std::uint64_t cost) noexcept {
  held_ -= cost;
  intake_->note_gone();
  if (!link_.is_lost()) link_.release(cost);
}

void guest::on_record(const qos::record& record, std::uint64_t cost) {
  if (is_ending()) return;
  if (record.body.size() > terms_.max_message)
    throw error{errc::too_large, fmt::format("a message has {} bytes, and client_message is {}",
                                             record.body.size(), terms_.max_message)};
  if (record.kind < first_lane_record) {
    link_.take_reply(record);
    return link_.release(cost);
  }
  if (record.kind >> call_place_shift != 0)
    throw error{errc::refused, "the peer may not call functions"};
  reader in{record.body, handles_.get(), link_.rank()};
  const std::uint64_t id = in.read_size();
  if (record.kind == message_record) {
    charge(cost);
    intake_->note_read();
    return receive(id, in, {shared_from_this(), cost}, 0);
  }
  if (record.kind == tagged_record)
    return on_tagged(id, host_.net().endpoint().buffers().copy(in.take(in.remaining())),
                     {nullptr, 0}, 0);
  on_control(record.kind, id, in);
  in.expect_end();
  link_.release(cost);
}

void guest::on_control(std::uint32_t kind, std::uint64_t id, reader& in) {
  switch (kind) {
    case watch_record:
      return handles_->watch(id);
    case down_record:
      // It keeps its place behind the actor's last message.
      if (auto reason = decode<caf::error>(in); const auto ended = handles_->take_watched(id))
        intake_->then([ended, reason] { guest_proxy::from(*ended->get())->end(reason); });
      return;
    case drop_record:
      return handles_->release_export(id, in.read_size());
    case unpin_record:
      return handles_->release_import(id);
    case question_record:
      return keeper_->on_question(id, in);
    default:
      reader::reject("a record is of an unknown kind");
  }
}

void guest::on_channel_message(std::uint64_t id, fabric::bytes body, credit_note credit,
                               std::uint64_t receipt) {
  if (is_ending()) return;
  reader in{body, handles_.get(), link_.rank()};
  credit_note own = share::of(*this, share::kind::for_actor, body.size() + direct_record_overhead,
                              std::move(credit));
  // A send that has completed at its sender may still arrive, when nobody keeps its actor any more.
  if (handles_->has_released(id)) return note_dropped("a message for an actor that was let go");
  receive(id, in, std::move(own), receipt);
}

void guest::on_tagged(std::uint64_t label, fabric::buffer&& payload, credit_note credit,
                      std::uint64_t receipt) {
  if (is_ending()) return;
  if (label >> tag::bits != 0 || !keeper_->takes_tag(label))
    throw error{errc::refused, "a message has a tag that is not published"};
  std::uint64_t cost = payload.size() + direct_record_overhead;
  // As its sender has counted it: with a header, and seven bits of the tag in a byte.
  if (!credit.to()) cost += qos::record_header_size + ((std::bit_width(label | 1) + 6U) / 7);
  host_.board().tags().deliver(label, link_.rank(), std::move(payload),
                               share::of(*this, share::kind::for_tag, cost, std::move(credit)),
                               receipt);
}

void guest::check_sender(caf::mailbox_element& message) {
  if (!terms_.is_client) return;
  const auto is_own = [this](const caf::strong_actor_ptr& actor) {
    const guest_proxy* const foreign = actor ? guest_proxy::from(*actor->get()) : nullptr;
    return foreign != nullptr && &foreign->link() == &link_;
  };
  // Otherwise one of the server's actors would get another's result, or an error that ends it.
  if (!std::ranges::all_of(message.stages, is_own))
    throw error{errc::refused, "a client's message may only be passed on to its own actors"};
  if (!message.sender || is_own(message.sender)) return;
  if (!message.mid.is_request()) return message.sender.reset();
  // It may delegate what it was asked.
  if (!requests_->note_answered(*message.sender, message.mid))
    throw error{errc::refused, "a client's request names another's actor as its sender"};
}

void guest::receive(std::uint64_t id, reader& in, credit_note credit, std::uint64_t receipt) {
  caf::strong_actor_ptr target = handles_->exported(id);
  caf::mailbox_element_ptr message = read_envelope(in, link_, std::move(credit), receipt);
  if (!message) return;
  const bool is_answer = message->mid.is_response();
  const bool is_awaited = is_answer && requests_->note_answered(*target, message->mid);
  if (terms_.is_client && !(is_answer ? is_awaited : admit(*message))) return;
  // The actor may be skipping all that the client sent before.
  if (is_answer) intake_->pass_all();
  if (!terms_.is_client || intake_->has_room()) return deliver(target, std::move(message));
  intake_->park([this, target = std::move(target), message = std::move(message)]() mutable {
    deliver(target, std::move(message));
  });
}

bool guest::admit(caf::mailbox_element& message) {
  const bool waits = message.mid.is_request() && message.sender;
  std::optional<error> cause;
  if (is_order_of_system(message)) {
    cause.emplace(errc::refused, "a client cannot send errors, exits, downs, timeouts or streams");
  } else if (waits && refusal_) {
    cause = refusal_;
  } else if (waits && !requests_->note_owed(message)) {
    cause.emplace(errc::overloaded,
                  fmt::format("the client has {} requests unanswered", most_requests));
  }
  if (!cause) return true;
  if (!answer_with_error(message, *cause))
    note_dropped(fmt::format("a message: {}", cause->what()));
  return false;
}

void guest::deliver(const caf::strong_actor_ptr& target, caf::mailbox_element_ptr message) {
  try {
    connection* const onward = host_.forward(*target->get(), *message);
    if (onward == nullptr) return target->enqueue(std::move(message), nullptr);
    // It keeps its credit, so that the guest waits as the rank's own producers do.
    if (!onward->credit().has_room()) onward->when_room([kept = std::move(message)] {});
  } catch (const error& cause) {
    if (!answer_with_error(*message, cause) && cause.code() != errc::peer_lost) expel(cause);
  }
}

}  // namespace odeon::detail
