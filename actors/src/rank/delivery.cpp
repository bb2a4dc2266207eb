#include "odeon/actors/detail/rank/delivery.hpp"

#include "external/external_posts.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/actors/detail/scheduler/outgoing.hpp"
#include "remote/records.hpp"
#include "transfers/channel_router.hpp"

namespace odeon::detail {

result<> register_qos(actor_rank& host, qos::component added) {
  return host.router().add_type(std::move(added));
}

void set_channel_policy(actor_rank& host, channel_policy policy) {
  host.router().set_policy(std::move(policy));
}

void open_channel(actor_rank& host, int rank, const qos::attributes& wanted,
                  completion<channel> done) {
  std::optional<completion<channel>> waiting{std::move(done)};
  try {
    host.router().to(*host.net().to_peer(rank))->open(wanted, channel_purpose::program, waiting);
  } catch (...) {
    (*waiting)(name_failure("open_channel", rank, to_error(std::current_exception())));
  }
}

std::vector<channel> open_channels(actor_rank& host) {
  std::vector<channel> all;
  for (const std::shared_ptr<channel_link>& each : host.router().links()) each->list_open(all);
  return all;
}

std::uint64_t count_resends(actor_rank& host) {
  return host.router().resends();
}

subscription subscribe(actor_rank& host, tag label, std::unique_ptr<subscriber> listener) {
  return host.router().tags().subscribe(label, std::move(listener));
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
      attempt<std::shared_ptr<channel_core>>([&] { return host.router().io_channel(rank); });
  if (!channel) return done(channel.error());
  (*channel)->link->send(**channel, label.value(), payload, std::move(done));
}

bulk_transfer send_bulk(actor_rank& host, int rank, tag label, fabric::bytes data,
                        const bulk_options& options) {
  return host.router().bulk().send(rank, label, data, options);
}

bulk_transfer receive_bulk(actor_rank& host, int rank, tag label, std::span<std::byte> into) {
  return host.router().bulk().receive(rank, label, into);
}

}  // namespace odeon::detail
