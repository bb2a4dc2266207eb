// Extends CAF's internals: a mailbox element.

#include "remote/envelope.hpp"

#include <caf/scheduled_actor.hpp>

#include "odeon/actors/detail/codec.hpp"
#include "odeon/actors/detail/external_peer.hpp"
#include "odeon/actors/errors.hpp"
#include "odeon/personas/detail/request_relay.hpp"
#include "remote/arrived_message.hpp"
#include "remote/relay_receipts.hpp"
#include "scheduling/mailbox.hpp"

namespace odeon::detail {
namespace {

/// CAF casts a stream message's content by the category in its id alone.
bool category_fits(caf::message_id id, const caf::type_erased_tuple& content) {
  if (id.is_upstream_message()) return content.match_elements<caf::upstream_msg>();
  return !id.is_downstream_message() || content.match_elements<caf::downstream_msg>();
}

/// A message that may be a client's. CAF drops those for an actor that has ended without a word,
/// but it reads the types of every other.
class watched_message : public arrived_message {
 public:
  using arrived_message::arrived_message;

  void expect_handler() noexcept { is_unseen_ = is_expected_ = true; }
  void expect_handler_again() const noexcept { is_unseen_ = is_expected_; }

  [[nodiscard]] std::uint32_t type_token() const noexcept override {
    is_unseen_ = false;
    return arrived_message::type_token();
  }

 protected:
  /// For the destructor of a final class.
  void return_if_unseen() {
    if (is_unseen_) return_to_sender({errc::actor_error, "its actor has ended without taking it"});
  }

 private:
  bool is_expected_ = false;
  mutable bool is_unseen_ = false;
};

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

  void settle_early() {
    if (receipt_ == 0) credit_ = {nullptr, 0};
  }

  bool return_to_sender(const error& cause) override {
    was_taken_ = false;
    if (receipt_ != 0) return true;
    external_peer* const client = external_of(from());
    if (!is_one_way(mid) || client == nullptr || !client->terms().is_client) return false;
    client->return_unhandled(cause.what());
    return true;
  }

  // CAF does not say that a handler has run, but only one that matches asks for the values.
  void* get_mutable(std::size_t index) override {
    was_taken_ = true;
    return arrived_message::get_mutable(index);
  }
  [[nodiscard]] const void* get(std::size_t index) const noexcept override {
    was_taken_ = true;
    return arrived_message::get(index);
  }
  caf::message move_content_to_message() override {
    was_taken_ = true;
    return arrived_message::move_content_to_message();
  }

 private:
  credit_note credit_;
  std::uint64_t receipt_;
  mutable bool was_taken_ = false;
};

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

[[gnu::always_inline]] inline caf::mailbox_element_ptr read_into(
    std::unique_ptr<arrived_message> message, reader& in, external_peer* external) {
  message->mid = caf::message_id{std::rotr(in.read_size(), 4)};
  decode(in, message->sender);
  decode(in, message->stages);
  if (external != nullptr) external->check_sender(*message);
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
  return read_into(std::make_unique<arrived_message>(from, cost), in, nullptr);
}

caf::mailbox_element_ptr read_envelope(reader& in, peer_link& from, credit_note credit,
                                       std::uint64_t receipt) {
  return read_into(std::make_unique<channel_message>(from, std::move(credit), receipt), in,
                   external_of(from));
}

caf::mailbox_element_ptr read_relayed_envelope(reader& in, peer_link& from, std::uint64_t cost,
                                               relay_receipts& receipts) {
  const std::uint64_t client = in.read_size();
  return read_into(std::make_unique<relayed_message>(from, cost, receipts, client), in, nullptr);
}

void expect_handler(caf::mailbox_element& message) {
  static_cast<watched_message&>(message).expect_handler();
}

void expect_handler_again(const caf::mailbox_element& message) {
  if (typeid(message) == typeid(channel_message) || typeid(message) == typeid(relayed_message))
    static_cast<const watched_message&>(message).expect_handler_again();
}

bool answer_with_error(const caf::mailbox_element& message, const error& cause) {
  if (!message.mid.is_request() || !message.sender) return false;
  message.sender->enqueue(nullptr, message.mid.response_id(), caf::make_message(make_error(cause)),
                          nullptr);
  return true;
}

void settle_request(caf::mailbox_element* request) {
  if (request != nullptr && typeid(*request) == typeid(arrived_message))
    static_cast<arrived_message*>(request)->settle();
}

void settle_external_request(caf::mailbox_element* request) {
  if (request != nullptr && request->mid.is_request() &&
      typeid(*request) == typeid(channel_message))
    static_cast<channel_message*>(request)->settle_early();
}

bool holds_credit(caf::scheduled_actor& actor) {
  return any_in_mailbox(actor, [](const caf::mailbox_element& message) {
    return typeid(message) == typeid(arrived_message) || typeid(message) == typeid(relayed_message);
  });
}

}  // namespace odeon::detail
