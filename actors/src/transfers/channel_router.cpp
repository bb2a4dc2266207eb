#include "transfers/channel_router.hpp"

#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/detail/external/external_peer.hpp"
#include "remote/directory.hpp"
#include "remote/records.hpp"
#include "scheduler/scheduler.hpp"

namespace odeon::detail {

channel_router::channel_router(scheduler& pool, directory& actors)
    : pool_{pool}, actors_{actors}, tags_{pool.net()}, bulk_{*this} {
  pool.net().set_handler(tagged_record,
                         [this](peer_link& from, const qos::record& record, std::uint64_t cost) {
                           tags_.on_record(from, record.body, cost);
                         });
  for (const fabric::tag each : {sure_frame_tag, bare_frame_tag})
    pool.net().endpoint().subscribe(each, pool.net().completions(), static_cast<transfer*>(this));
}

result<> channel_router::admit(int rank, const qos::attributes& settings,
                               std::uint64_t purpose) const {
  if (purpose == static_cast<std::uint64_t>(channel_purpose::bulk) ||
      (purpose == static_cast<std::uint64_t>(channel_purpose::io) && rank < first_external))
    return {};
  if (purpose != static_cast<std::uint64_t>(channel_purpose::program))
    return error{errc::refused, "its purpose is unknown"};
  if (!policy_) return {};
  return attempt<void>([&] { policy_(rank, settings).value(); });
}

result<> channel_router::add_type(qos::component added) {
  const std::lock_guard guard{types_lock_};
  return types_.add(std::move(added));
}

void channel_router::set_policy(channel_policy policy) {
  const std::lock_guard guard{types_lock_};
  policy_.swap(policy);
}

std::shared_ptr<channel_link> channel_router::to(peer_link& link) {
  const std::lock_guard guard{lock_};
  if (closed_) throw ended_early();
  if (link.is_lost()) throw link.refusal();
  std::shared_ptr<channel_link>& known = links_[link.rank()];
  if (!known) known = std::make_shared<channel_link>(*this, link);
  return known;
}

std::vector<std::shared_ptr<channel_link>> channel_router::links() const {
  std::vector<std::shared_ptr<channel_link>> all;
  const std::lock_guard guard{lock_};
  for (const auto& [rank, each] : links_)
    if (each) all.push_back(each);
  return all;
}

std::shared_ptr<channel_core> channel_router::io_channel(int rank) {
  constexpr std::int64_t no_limit = std::int64_t{1} << 36;
  const std::lock_guard guard{io_lock_};
  std::shared_ptr<channel_core>& known = io_channels_[rank];
  std::optional<completion<channel>> nobody;
  if (!known)
    known =
        to(pool_.net().to(rank))
            ->open(qos::ack{.credit = no_limit, .queue = no_limit}, channel_purpose::io, nobody);
  return known;
}

void channel_router::on_completion(fabric::completion& event) noexcept {
  if (peer_link* const from = pool_.net().proven(event.peer)) read(*from, event);
}

void channel_router::read(peer_link& from, const fabric::completion& frame) noexcept {
  if (frame.kind != fabric::event::message || pool_.is_stopping()) return;
  try {
    to(from)->read(frame.data.view(), frame.tag == sure_frame_tag);
  } catch (...) {
    pool_.net().reject(from, to_error(std::current_exception()));
  }
}

std::uint64_t channel_router::resends() const {
  std::unique_lock guard{lock_};
  std::uint64_t sum = resends_of_departed_;
  const auto present = links_;
  guard.unlock();
  for (const auto& [rank, each] : present) sum += each ? each->resends() : 0;
  return sum;
}

bool channel_router::is_idle(const peer_link& link) const {
  std::unique_lock guard{lock_};
  const auto found = links_.find(link.rank());
  const std::shared_ptr<channel_link> channels = found != links_.end() ? found->second : nullptr;
  guard.unlock();
  return (!channels || channels->is_idle()) && bulk_.is_idle(link);
}

void channel_router::deliver(peer_link& from, std::shared_ptr<channel_core> channel,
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

void channel_router::deliver_to_actor(peer_link& from, credit_note credit,
                                      const qos::channel_event& message) {
  reader in{message.payload.view(), &actors_, from.rank()};
  // A send that has failed at its sender may still arrive, when nobody keeps its actor any more.
  const caf::strong_actor_ptr target = from.rank() == pool_.net().rank()
                                           ? actors_.read(in)
                                           : actors_.exported_to(from, message.label ^ actor_label);
  caf::mailbox_element_ptr element = read_envelope(in, from, std::move(credit), message.token);
  if (target && element) target->enqueue(std::move(element), nullptr);
}

void channel_router::lose(const peer_link& link) {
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

void channel_router::close() {
  {
    const std::lock_guard guard{lock_};
    closed_ = true;
  }
  const error cause{errc::shutdown, "the runtime closed first"};
  for (const std::shared_ptr<channel_link>& each : links()) each->end(cause);
  bulk_.close(cause);
  tags_.close();
}

void channel_router::describe_waits(std::vector<std::string>& waits) const {
  for (const std::shared_ptr<channel_link>& each : links()) each->describe_waits(waits);
  bulk_.describe_waits(waits);
  tags_.describe_waits(waits);
}

}  // namespace odeon::detail
