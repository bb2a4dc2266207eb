#include "site/file_channels.hpp"

#include "odeon/actors/detail/rank/delivery.hpp"

namespace odeon::io::detail {
namespace {

caf::atom_value atom_of(message_kind kind) noexcept {
  switch (kind) {
    case message_kind::ask:
    case message_kind::ask_nearby:
      return ask_atom::value;
    case message_kind::fragment:
    case message_kind::staged:
      return fragment_atom::value;
    case message_kind::taken:
      return taken_atom::value;
    case message_kind::read_request:
      return read_request_atom::value;
    case message_kind::elements:
      return elements_atom::value;
    case message_kind::piece:
      return piece_atom::value;
    case message_kind::credit:
      return credit_atom::value;
    case message_kind::ask_turn:
    case message_kind::admit:
    case message_kind::metadata_request:
    case message_kind::metadata_reply:
      break;
  }
  return metadata_atom::value;
}

void deliver(const mail_address& to, arrival&& message) {
  const caf::atom_value what = atom_of(message.head().kind);
  to.send(what, std::move(message));
}

}  // namespace

file_channels::file_channels(const team& ranks, const file_state& file, const file_limits& limits,
                             mail_address mailbox)
    : ranks_{ranks},
      host_{odeon::detail::io_support{ranks}.host()},
      file_{file},
      most_on_their_way_{limits.in_flight()},
      mailbox_{std::move(mailbox)},
      label_{fmt::format("odeon.io.{}", odeon::detail::io_support::id_of(ranks))},
      forwarder_{{ranks.rank(), ranks.size(), limits.forwarded()},
                 host_.net().endpoint().buffers(),
                 file.meter(),
                 [this](departure&& next) { transmit(std::move(next)); }} {}

subscription file_channels::listen() const {
  auto take = [to = mailbox_, ranks = ranks_](tagged_message message) {
    try {
      const int peer = message.peer();
      arrival arrived{std::move(message)};
      if (arrived.head().sender >= static_cast<std::uint64_t>(ranks.size()) ||
          ranks.world_rank(arrived.sender()) != peer)
        odeon::detail::reader::reject("a message about a file names another sender");
      deliver(to, std::move(arrived));
    } catch (const error& cause) {
      to.send(abort_atom::value, cause);
    }
  };
  using listener = odeon::detail::subscriber_at<any_thread, decltype(take)>;
  return odeon::detail::subscribe(
      host_, label_, std::make_unique<listener>(std::pair{any_thread{}, std::move(take)}));
}

fabric::buffer file_channels::draft(const message_header& head, std::size_t size) const {
  return draft_message(host_.net().endpoint().buffers(), ranks_.rank(), head, size);
}

void file_channels::send(int rank, fabric::buffer&& whole, route way) {
  memory_meter::charge held = file_.charge(whole.capacity());
  if (way == route::direct || forwarder_.is_neighbor(rank) ||
      (whole.size() >= large_message && shares_memory(rank)))
    return transmit({rank, std::move(whole), std::move(held)});
  const fabric::buffer cut = std::move(whole);
  forwarder_.send(rank, cut.view());
}

void file_channels::transmit(departure&& next) {
  if (next.used.stride == 0) bytes_unacknowledged_ += next.held.size();
  auto report = [held = std::move(next.held), used = next.used](result<>&& outcome) mutable {
    return acknowledgement{std::move(outcome), std::move(held), used};
  };
  odeon::detail::send_for_io(host_, ranks_.world_rank(next.to), label_, std::move(next.whole),
                             mailbox_.expect<void>(acknowledged_atom::value, std::move(report)));
}

bool file_channels::has_room(std::uint64_t size) const noexcept {
  const std::uint64_t used = bytes_unacknowledged_ + forwarder_.own_bytes_waiting();
  return used == 0 || used + size <= most_on_their_way_;
}

bool file_channels::shares_memory(int rank) {
  odeon::detail::message_engine& net = host_.net();
  const auto host_of = [&](int each) {
    return net.job().members[static_cast<std::size_t>(ranks_.world_rank(each))].host;
  };
  if (host_of(rank) != host_of(ranks_.rank())) return false;
  // Only a link knows its transport, so one that is not `shm` answers for those not yet open.
  if (host_lacks_shm_ && !forwarder_.is_neighbor(rank)) return false;
  const bool is_shm = net.endpoint().path_to(net.to(ranks_.world_rank(rank)).route()).shares_memory;
  host_lacks_shm_ |= !is_shm;
  return is_shm;
}

void file_channels::on_acknowledged(acknowledgement& sent) {
  sent.outcome.value();
  if (sent.used.stride == 0) bytes_unacknowledged_ -= sent.held.size();
  sent.held = {};
  forwarder_.on_acknowledged(sent.used);
}

void file_channels::on_piece(const arrival& piece) {
  if (std::optional<arrival> whole = forwarder_.on_piece(piece))
    deliver(mailbox_, *std::move(whole));
}

}  // namespace odeon::io::detail
