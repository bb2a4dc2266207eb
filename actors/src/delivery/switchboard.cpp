#include "delivery/switchboard.hpp"

#include "external/external_posts.hpp"
#include "odeon/actors/detail/codec.hpp"
#include "odeon/actors/detail/external_peer.hpp"
#include "odeon/actors/detail/outgoing.hpp"
#include "remote/directory.hpp"
#include "remote/envelope.hpp"

namespace odeon::detail {

switchboard::switchboard(actor_rank& host, directory& actors)
    : host_{host}, actors_{actors}, tags_{host.net()}, bulk_{*this} {
  host.net().set_handler(tagged_record,
                         [this](peer_link& from, const qos::record& record, std::uint64_t cost) {
                           tags_.on_record(from, record.body, cost);
                         });
  for (const fabric::tag each : {sure_frame_tag, bare_frame_tag})
    host.net().endpoint().subscribe(each, host.net().completions(), static_cast<transfer*>(this));
}

result<> switchboard::admit(int rank, const qos::attributes& settings,
                            std::uint64_t purpose) const {
  if (purpose == static_cast<std::uint64_t>(channel_purpose::bulk) ||
      (purpose == static_cast<std::uint64_t>(channel_purpose::io) && rank < first_external))
    return {};
  if (purpose != static_cast<std::uint64_t>(channel_purpose::program))
    return error{errc::refused, "its purpose is unknown"};
  if (!policy_) return {};
  return attempt<void>([&] { policy_(rank, settings).value(); });
}

result<> switchboard::add_type(qos::component added) {
  const std::lock_guard guard{types_lock_};
  return types_.add(std::move(added));
}

void switchboard::set_policy(channel_policy policy) {
  const std::lock_guard guard{types_lock_};
  policy_.swap(policy);
}

std::shared_ptr<channel_link> switchboard::to(peer_link& link) {
  const std::lock_guard guard{lock_};
  if (closed_) throw ended_early();
  if (link.is_lost()) throw link.refusal();
  std::shared_ptr<channel_link>& known = links_[link.rank()];
  if (!known) known = std::make_shared<channel_link>(*this, link);
  return known;
}

std::vector<std::shared_ptr<channel_link>> switchboard::links() const {
  std::vector<std::shared_ptr<channel_link>> all;
  const std::lock_guard guard{lock_};
  for (const auto& [rank, each] : links_)
    if (each) all.push_back(each);
  return all;
}

std::shared_ptr<channel_core> switchboard::io_channel(int rank) {
  constexpr std::int64_t no_limit = std::int64_t{1} << 36;
  const std::lock_guard guard{io_lock_};
  std::shared_ptr<channel_core>& known = io_channels_[rank];
  std::optional<completion<channel>> nobody;
  if (!known)
    known =
        to(host_.net().to(rank))
            ->open(qos::ack{.credit = no_limit, .queue = no_limit}, channel_purpose::io, nobody);
  return known;
}

void switchboard::on_completion(fabric::completion& event) noexcept {
  if (peer_link* const from = host_.net().proven(event.peer)) read(*from, event);
}

void switchboard::read(peer_link& from, const fabric::completion& frame) noexcept {
  if (frame.kind != fabric::event::message || host_.stopping()) return;
  try {
    to(from)->read(frame.data.view(), frame.tag == sure_frame_tag);
  } catch (...) {
    host_.net().reject(from, to_error(std::current_exception()));
  }
}

std::uint64_t switchboard::resends() const {
  std::unique_lock guard{lock_};
  std::uint64_t sum = resends_of_departed_;
  const auto present = links_;
  guard.unlock();
  for (const auto& [rank, each] : present) sum += each ? each->resends() : 0;
  return sum;
}

bool switchboard::is_idle(const peer_link& link) const {
  std::unique_lock guard{lock_};
  const auto found = links_.find(link.rank());
  const std::shared_ptr<channel_link> channels = found != links_.end() ? found->second : nullptr;
  guard.unlock();
  return (!channels || channels->is_idle()) && bulk_.is_idle(link);
}

void switchboard::deliver(peer_link& from, std::shared_ptr<channel_core> channel,
                          qos::channel_event& message) {
  const bool is_for_bulk = channel->purpose == channel_purpose::bulk;
  credit_note credit{std::move(channel), message.payload.size()};
  if (is_for_bulk) return bulk_.on_note(from, message.label, message.payload.view());
  if (external_peer* external = external_of(from)) {
    if ((message.label & actor_label) != 0)
      return external->on_channel_message(message.label ^ actor_label, message.payload.view(),
                                          std::move(credit), message.token);
    return external->on_tagged(message.label, std::move(message.payload), std::move(credit),
                               message.token);
  }
  if ((message.label & actor_label) != 0) return deliver_to_actor(from, std::move(credit), message);
  if (message.label >> tag::bits != 0) reader::reject("a tag has too many bits");
  tags_.deliver(message.label, from.rank(), std::move(message.payload), std::move(credit),
                message.token);
}

void switchboard::deliver_to_actor(peer_link& from, credit_note credit,
                                   const qos::channel_event& message) {
  reader in{message.payload.view(), &actors_, from.rank()};
  // A send that has failed at its sender may still arrive, when nobody keeps its actor any more.
  const caf::strong_actor_ptr target = from.rank() == host_.rank()
                                           ? actors_.read(in)
                                           : actors_.exported_to(from, message.label ^ actor_label);
  caf::mailbox_element_ptr element = read_envelope(in, from, std::move(credit), message.token);
  if (target && element) target->enqueue(std::move(element), nullptr);
}

void switchboard::lose(const peer_link& link) {
  std::unique_lock guard{lock_};
  const auto found = links_.find(link.rank());
  const std::shared_ptr<channel_link> channels = found != links_.end() ? found->second : nullptr;
  guard.unlock();
  if (channels) channels->end(link.refusal());
  bulk_.lose(link);
  const std::uint64_t resent = channels ? channels->resends() : 0;
  guard.lock();
  resends_of_departed_ += resent;
  links_.erase(link.rank());
}

void switchboard::close() {
  {
    const std::lock_guard guard{lock_};
    closed_ = true;
  }
  const error cause{errc::shutdown, "the runtime closed first"};
  for (const std::shared_ptr<channel_link>& each : links()) each->end(cause);
  bulk_.close(cause);
  tags_.close();
}

void switchboard::describe_waits(std::vector<std::string>& waits) const {
  for (const std::shared_ptr<channel_link>& each : links()) each->describe_waits(waits);
  bulk_.describe_waits(waits);
  tags_.describe_waits(waits);
}

result<> register_qos(actor_rank& host, qos::component added) {
  return host.board().add_type(std::move(added));
}

void set_channel_policy(actor_rank& host, channel_policy policy) {
  host.board().set_policy(std::move(policy));
}

void open_channel(actor_rank& host, int rank, const qos::attributes& wanted,
                  completion<channel> done) {
  std::optional<completion<channel>> waiting{std::move(done)};
  try {
    host.board().to(*host.net().to_peer(rank))->open(wanted, channel_purpose::program, waiting);
  } catch (...) {
    (*waiting)(name_failure("open_channel", rank, to_error(std::current_exception())));
  }
}

std::vector<channel> open_channels(actor_rank& host) {
  std::vector<channel> all;
  for (const std::shared_ptr<channel_link>& each : host.board().links()) each->list_open(all);
  return all;
}

std::uint64_t count_resends(actor_rank& host) {
  return host.board().resends();
}

subscription subscribe(actor_rank& host, tag label, std::unique_ptr<subscriber> listener) {
  return host.board().tags().subscribe(label, std::move(listener));
}

void send_tagged(actor_rank& host, peer_link& link, tag label, fabric::bytes payload) {
  outgoing out{host.net(), link, lane::direct};
  out.write_size(label.value());
  out.write(payload.data(), payload.size());
  const external_peer* const other = external_of(link);
  if (other != nullptr && !other->terms().is_client && !other->posts().note_sent()) return;
  out.send(tagged_record);
}

void send_for_io(actor_rank& host, int rank, tag label, fabric::buffer payload,
                 completion<void> done) {
  const auto channel =
      attempt<std::shared_ptr<channel_core>>([&] { return host.board().io_channel(rank); });
  if (!channel) return done(channel.error());
  (*channel)->link->send(**channel, label.value(), payload, std::move(done));
}

bulk_transfer send_bulk(actor_rank& host, int rank, tag label, fabric::bytes data,
                        const bulk_options& options) {
  return host.board().bulk().send(rank, label, data, options);
}

bulk_transfer receive_bulk(actor_rank& host, int rank, tag label, std::span<std::byte> into) {
  return host.board().bulk().receive(rank, label, into);
}

}  // namespace odeon::detail
