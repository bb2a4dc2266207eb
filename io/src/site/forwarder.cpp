#include "site/forwarder.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace odeon::io::detail {
namespace {

/// A larger one saves hops and costs links. With this one, 4,096 ranks have 3 hops and 48 links.
constexpr std::int64_t radix = 16;

constexpr std::uint64_t smallest_piece = 256;
constexpr std::uint64_t largest_piece = 64 << 10;
constexpr std::uint64_t piece_headers = sizeof(message_header) + sizeof(piece_header);

/// As much as the buffer for a piece of that size may take.
std::uint64_t cost_of_piece(std::uint64_t part_size) noexcept {
  return std::max(std::bit_ceil(piece_headers + part_size), smallest_piece);
}

/// How many of a rank's incoming hops need credit: all but those of the last digit.
std::uint64_t hops_with_credit(int team_size) noexcept {
  std::uint64_t hops = 0;
  for (std::int64_t reach = radix / 2; reach < team_size / 2; reach *= radix) hops += radix;
  return hops;
}

}  // namespace

std::int64_t stride_towards(int from, int to, int team_size) noexcept {
  const std::int64_t ahead = (std::int64_t{to} - from + team_size) % team_size;
  const std::int64_t distance = std::min(ahead, team_size - ahead);
  std::int64_t unit = 1;
  while (distance > unit * radix / 2) unit *= radix;
  const std::int64_t length = (distance + unit / 2) / unit * unit;
  return distance == ahead ? length : -length;
}

forwarder::forwarder(const terms& agreed, fabric::buffer_pool& pool,
                     std::shared_ptr<memory_meter> meter, std::function<void(departure&&)> transmit)
    : terms_{agreed},
      credit_per_hop_{agreed.capacity /
                      std::max<std::uint64_t>(hops_with_credit(agreed.team_size), 1)},
      piece_size_{std::clamp(std::bit_floor(credit_per_hop_ / 2), smallest_piece, largest_piece)},
      pool_{pool},
      meter_{std::move(meter)},
      transmit_{std::move(transmit)} {}

int forwarder::rank_at(std::int64_t stride) const noexcept {
  return static_cast<int>((terms_.rank + stride + terms_.team_size) % terms_.team_size);
}

bool forwarder::is_neighbor(int rank) const noexcept {
  return rank_at(stride_towards(terms_.rank, rank, terms_.team_size)) == rank;
}

bool forwarder::admits(std::uint64_t used, std::uint64_t cost) const noexcept {
  return used == 0 || used + cost <= credit_per_hop_;
}

departure forwarder::depart(int to, fabric::buffer&& whole, const hop_credit& used) const {
  memory_meter::charge held{meter_, whole.capacity()};
  return {to, std::move(whole), std::move(held), used};
}

void forwarder::send(int rank, fabric::bytes whole) {
  const piece_header about{static_cast<std::uint32_t>(terms_.rank),
                           static_cast<std::uint32_t>(rank), whole.size()};
  for (fabric::bytes rest = whole; !rest.empty();) {
    const std::size_t size = std::min<std::size_t>(rest.size(), piece_size_ - piece_headers);
    pass_on(about, rest.first(size), {});
    rest = rest.subspan(size);
  }
}

void forwarder::pass_on(const piece_header& about, fabric::bytes part, const hop_credit& used) {
  const int target = static_cast<int>(about.target);
  const std::int64_t stride = stride_towards(terms_.rank, target, terms_.team_size);
  fabric::buffer piece =
      draft_message(pool_, terms_.rank, {message_kind::piece}, sizeof about + part.size());
  append_value(piece, about);
  append(piece, part);
  departure next = depart(rank_at(stride), std::move(piece), used);
  if (next.to == target) return transmit_(std::move(next));
  if (used.stride == 0) own_bytes_waiting_ += next.held.size();
  outgoing_[stride].waiting.push_back(std::move(next));
  send_admitted(stride);
}

void forwarder::send_admitted(std::int64_t stride) {
  outgoing_hop& hop = outgoing_.at(stride);
  for (; !hop.waiting.empty(); hop.waiting.pop_front()) {
    departure& first = hop.waiting.front();
    const std::uint64_t cost = cost_of_piece(first.whole.size() - piece_headers);
    if (!admits(hop.credit_used, cost)) return;
    hop.credit_used += cost;
    if (first.used.stride == 0) own_bytes_waiting_ -= first.held.size();
    transmit_(std::move(first));
  }
  if (hop.credit_used == 0) outgoing_.erase(stride);
}

std::optional<arrival> forwarder::on_piece(const arrival& piece) {
  using odeon::detail::reader;
  const auto about = piece.leading<piece_header>();
  const fabric::bytes part = piece.body().subspan(sizeof about);
  if (std::max(about.source, about.target) >= static_cast<std::uint32_t>(terms_.team_size))
    reader::reject("a piece names a rank outside its team");
  if (part.empty() || part.size() > piece_size_ - piece_headers)
    reader::reject("a piece is empty or too large");
  const int target = static_cast<int>(about.target);
  const hop_credit used{stride_towards(piece.sender(), target, terms_.team_size),
                        cost_of_piece(part.size())};
  if (used.stride == 0 || rank_at(-used.stride) != piece.sender())
    reader::reject("a piece has left its path");
  if (target == terms_.rank) return assemble(about, part);

  incoming_hop& hop = incoming_[used.stride];
  if (!admits(hop.held + hop.owed, used.bytes)) reader::reject("a piece passes its credit");
  hop.held += used.bytes;
  pass_on(about, part, used);
  return std::nullopt;
}

std::optional<arrival> forwarder::assemble(const piece_header& about, fabric::bytes part) {
  using odeon::detail::reader;
  const auto [found, is_new] = partial_.try_emplace(about.source);
  partial_message& message = found->second;
  if (is_new) {
    // Beyond that it grows as its pieces come, so a wrong size takes no memory.
    message = {about.size, pool_.take(std::min(about.size, terms_.capacity))};
    message.so_far.resize(0);
  }
  if (about.size != message.size || part.size() > message.size - message.so_far.size())
    reader::reject("a piece does not fit its message");
  append(message.so_far, part);
  if (message.so_far.size() < message.size) return std::nullopt;

  arrival whole{std::move(message.so_far)};
  partial_.erase(found);
  const message_header& head = whole.head();
  if (head.sender != about.source || head.kind == message_kind::piece ||
      head.kind == message_kind::credit)
    reader::reject("pieces make a message that their source cannot have sent");
  return whole;
}

void forwarder::on_credit(const arrival& credit) {
  const auto returned = credit.leading<hop_credit>();
  const auto hop = outgoing_.find(returned.stride);
  if (hop == outgoing_.end() || rank_at(returned.stride) != credit.sender() ||
      returned.bytes > hop->second.credit_used)
    odeon::detail::reader::reject("credit returns that was not used");
  hop->second.credit_used -= returned.bytes;
  send_admitted(returned.stride);
}

void forwarder::on_acknowledged(const hop_credit& used) {
  if (used.stride == 0) return;
  incoming_hop& hop = incoming_.at(used.stride);
  hop.held -= used.bytes;
  hop.owed += used.bytes;
  if (hop.held != 0 && hop.owed < credit_per_hop_ / 4) return;
  const hop_credit returned{used.stride, std::exchange(hop.owed, 0)};
  if (hop.held == 0) incoming_.erase(used.stride);
  fabric::buffer note = draft_message(pool_, terms_.rank, {message_kind::credit}, sizeof returned);
  append_value(note, returned);
  transmit_(depart(rank_at(-used.stride), std::move(note), {}));
}

}  // namespace odeon::io::detail
