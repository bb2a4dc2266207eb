#include <caf/scheduled_actor.hpp>

#include "caf/arrived_message.hpp"
#include "caf/request_relay.hpp"
#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/errors.hpp"
#include "remote/records.hpp"
#include "remote/relay_receipts.hpp"

namespace odeon::detail {
namespace {

/// CAF casts a stream message's content by the category in its id alone.
bool category_fits(caf::message_id id, const caf::type_erased_tuple& content) {
  if (id.is_upstream_message()) return content.match_elements<caf::upstream_msg>();
  return !id.is_downstream_message() || content.match_elements<caf::downstream_msg>();
}

/// It came on a channel, or from an external peer.
class channel_message final : public watched_message {
 public:
  channel_message(peer_link& from, credit_note credit, std::uint64_t receipt)
      : watched_message{from, 0}, credit_{std::move(credit)}, receipt_{receipt} {}
  channel_message(const channel_message&) = delete;
  channel_message& operator=(const channel_message&) = delete;
  ~channel_message() override {
    return_if_unseen();
    if (receipt_ != 0) credit_.to()->handled(receipt_, was_taken_);
  }

  void settle() override {
    if (mid.is_request() && receipt_ == 0) credit_ = {nullptr, 0};
  }

  bool return_to_sender(const error& cause) override {
    was_taken_ = false;
    return receipt_ != 0 || (is_one_way(mid) && credit_.to()->return_unhandled(cause));
  }

 private:
  credit_note credit_;
  std::uint64_t receipt_;
};

/// A client's, which the rank that listens has passed on.
class relayed_message final : public watched_message {
 public:
  relayed_message(peer_link& from, std::uint64_t cost, relay_receipts& receipts,
                  std::uint64_t client)
      : watched_message{from, cost}, receipts_{receipts}, client_{client} {}
  relayed_message(const relayed_message&) = delete;
  relayed_message& operator=(const relayed_message&) = delete;
  ~relayed_message() override {
    return_if_unseen();
    receipts_.note_done(from(), client_);
  }

  bool return_to_sender(const error& cause) override {
    receipts_.note_failed(from(), client_, cause.what());
    return true;
  }

 private:
  relay_receipts& receipts_;
  std::uint64_t client_;
};

constexpr auto any_sender = [](const caf::mailbox_element&) {};

[[gnu::always_inline]] inline caf::mailbox_element_ptr read_into(
    std::unique_ptr<arrived_message> message, reader& in, const auto& check_sender) {
  message->mid = caf::message_id{std::rotr(in.read_size(), 4)};
  decode(in, message->sender);
  decode(in, message->stages);
  check_sender(*message);
  try {
    message->read_elements(in);
    in.expect_end();
    if (!category_fits(message->mid, *message))
      reader::reject("a stream message holds something else");
  } catch (const error& failure) {
    if (!answer_with_error(*message, failure)) throw;
    return nullptr;
  }
  return caf::mailbox_element_ptr{message.release()};
}

}  // namespace

void write_envelope(writer& out, const caf::mailbox_element& message) {
  // The flags are in the top four bits, and a small id is the usual one.
  out.write_size(std::rotl(message.mid.integer_value(), 4));
  encode(out, message.sender);
  if (message.stages.empty()) [[likely]] {
    encode(out, message.stages);
  } else {
    std::vector<caf::strong_actor_ptr> stages = message.stages;
    hand_over_request(stages);
    encode(out, stages);
  }
  encode_elements(out, message.content());
}

caf::mailbox_element_ptr read_envelope(reader& in, peer_link& from, std::uint64_t cost) {
  return read_into(std::make_unique<arrived_message>(from, cost), in, any_sender);
}

caf::mailbox_element_ptr read_envelope(
    reader& in, peer_link& from, credit_note credit, std::uint64_t receipt,
    const std::function<void(caf::mailbox_element&)>& check_sender) {
  return read_into(std::make_unique<channel_message>(from, std::move(credit), receipt), in,
                   [&](caf::mailbox_element& message) {
                     if (check_sender) check_sender(message);
                   });
}

[[gnu::noinline]] caf::mailbox_element_ptr read_relayed_envelope(reader& in, peer_link& from,
                                                                 std::uint64_t cost,
                                                                 relay_receipts& receipts) {
  const std::uint64_t client = in.read_size();
  return read_into(std::make_unique<relayed_message>(from, cost, receipts, client), in, any_sender);
}

void expect_handler(caf::mailbox_element& message) {
  static_cast<watched_message&>(message).expect_handler();
}

[[gnu::noinline]] bool answer_with_error(const caf::mailbox_element& message, const error& cause) {
  if (!message.mid.is_request() || !message.sender) return false;
  message.sender->enqueue(nullptr, message.mid.response_id(), caf::make_message(make_error(cause)),
                          nullptr);
  return true;
}

}  // namespace odeon::detail
