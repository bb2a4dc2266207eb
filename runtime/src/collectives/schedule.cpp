#include "collectives/schedule.hpp"

#include <algorithm>
#include <cstring>

#include "collectives/team_core.hpp"
#include "odeon/actors/detail/codec/codec.hpp"

namespace odeon::detail {
namespace {

constexpr std::size_t smallest_chunk = std::size_t{8} << 10;
constexpr std::size_t largest_chunk = std::size_t{256} << 10;
constexpr std::size_t chunks_in_a_window = 16;
constexpr std::size_t answers_in_a_window = 4;
/// The most of `copy_aside` between two polls.
constexpr std::size_t longest_aside = std::size_t{512} << 10;
constexpr put_window::limits put_limits{std::size_t{1} << 20, std::size_t{4} << 20};

}  // namespace

schedule::schedule(team_core& team, std::uint64_t number) noexcept
    : team_{team}, address_{team.net(), team.members().id, number} {}

void schedule::add(const stream& next) {
  constexpr std::size_t usual_streams = 6;
  if (streams_.empty()) {
    streams_.reserve(usual_streams);
    active_.reserve(usual_streams);
  }
  if (next.what != action::receive) active_.push_back(streams_.size());
  if (next.what != action::compute)
    by_peer_.emplace(std::tuple{next.what, next.rank, next.number}, streams_.size());
  streams_.push_back(next);
  ++unfinished_;
}

void schedule::send(int peer, std::uint32_t number, slice part, const std::byte* from) {
  add({action::send, team_.world_rank(peer), number, part, from});
}

void schedule::receive(int peer, std::uint32_t number, slice part, const target& into) {
  add({action::receive, team_.world_rank(peer), number, part, nullptr, into});
}

void schedule::compute(slice part, const std::byte* from, const target& into) {
  if (part.size != 0 && (from != into.to || into.operand != nullptr))
    add({action::compute, -1, 0, part, from, into});
}

schedule::stream* schedule::find(action what, int rank, std::uint32_t number) {
  const auto found = by_peer_.find({what, rank, number});
  return found != by_peer_.end() ? &streams_[found->second] : nullptr;
}

std::size_t schedule::reach_of(const stream& each) const noexcept {
  std::size_t end = each.part.end();
  if (!is_pipelined_ || (each.what == action::receive && each.into.operand == nullptr))
    return each.part.size;
  for (const stream* before = streams_.data(); before != &each; ++before) {
    if (before->is_over || (before->what == action::send && each.what != action::compute)) continue;
    if (before->part.end() > each.part.at) end = std::min(end, before->part.at + before->done);
  }
  return std::max(end, each.part.at) - each.part.at;
}

std::size_t schedule::chunk_size_for(const stream& each) const {
  const std::size_t packet = address_.net.to(each.rank).packet_size();
  const std::size_t most =
      std::min({std::max(packet, 2 * smallest_chunk + chunk_heading_size) - chunk_heading_size,
                largest_chunk, address_.net.settings().max_message + 4 * smallest_chunk});
  std::size_t size = std::max<std::size_t>(smallest_chunk / element_size(), 1) * element_size();
  while (2 * size <= most) size *= 2;
  return size;
}

void schedule::note_done(stream& each, std::size_t size) noexcept {
  each.done += size;
  if (each.what != action::compute) pace_ = std::max(pace_, each.done);
  if (each.done != each.part.size) return;
  each.is_over = true;
  --unfinished_;
}

void schedule::begin_send(stream& each) {
  each.chunk_size = chunk_size_for(each);
  const peer_link& link = address_.net.to(each.rank);
  // A chunk that finds a shared ring full would be copied once more.
  const std::size_t ring =
      fabric::detail::endpoint_access::ring_size(link.endpoint(), link.route());
  each.window = ring != 0 ? std::max(ring / 2, answers_in_a_window * each.chunk_size)
                          : chunks_in_a_window * each.chunk_size;
  each.awaits_key = each.part.size >= put_limits.piece && operation_ == nullptr && ring == 0;
  if (each.awaits_key)
    address_.send_chunk(each.rank, {0, each.number, chunk_header::kind::key_wanted});
}

void schedule::answer_wish_for_key(stream& each) {
  answer& reply =
      answers_.emplace_back(answer{each.rank, {0, each.number, chunk_header::kind::consumed}});
  if (each.into.operand != nullptr || each.is_opened) return;
  result<fabric::region> place =
      address_.net.endpoint().register_memory({each.into.to, each.part.size});
  if (!place) return;
  each.is_opened = true;
  reply.header.what = chunk_header::kind::key;
  reply.key = regions_.emplace_front(std::move(*place)).key();
}

void schedule::put_pieces(stream& each) {
  const std::uint64_t arrived = each.puts->collect() - each.done;
  if (each.puts->was_refused()) return note_done(each, each.part.size - each.done);
  each.puts->status().value();
  if (arrived != 0) {
    address_.send_chunk(each.rank, {each.done, each.number, chunk_header::kind::placed},
                        std::as_bytes(std::span{&arrived, 1}));
    address_.net.to(each.rank).counts.other_bytes_sent += arrived;
    note_done(each, arrived);
  }
  each.puts->issue(reach_of(each), is_ring_);
}

bool schedule::is_lending() const noexcept {
  return std::ranges::any_of(windows_, &put_window::is_lending);
}

void schedule::send_chunks(stream& each) {
  const std::size_t window = each.window;
  const std::size_t reach = reach_of(each);
  const std::size_t last = is_ring_ && reach > each.done ? reach : each.part.size;
  // One chunk fills the time until the key comes.
  while (!each.is_over && !(each.awaits_key && each.done != 0)) {
    const std::size_t end = std::min(each.done + each.chunk_size, last);
    const std::size_t size = end - each.done;
    if (end > std::min(reach, each.consumed + window) || (size == 0 && end != each.part.size))
      return;
    // It asks only for answers that it will wait for, so that none outlasts the collective.
    const bool is_watched = end - each.watched >= window / answers_in_a_window &&
                            each.watched + window < each.part.size;
    if (is_watched) each.watched = end;
    address_.send_chunk(each.rank,
                        {each.done, each.number,
                         is_watched ? chunk_header::kind::watched_data : chunk_header::kind::data},
                        {each.from + each.done, size});
    note_done(each, size);
  }
}

void schedule::copy(std::byte* to, fabric::bytes from) const noexcept {
  bypasses_cache_ ? copy_past_cache(to, from.data(), from.size())
                  : copy_memory(to, from.data(), from.size());
}

void schedule::consume(stream& each, const std::byte* from, std::size_t size) {
  if (const auto& [to, operand, is_operand_first] = each.into; operand != nullptr) {
    const std::byte* const ours = operand + each.done;
    (*operation_)(to + each.done, is_operand_first ? ours : from, is_operand_first ? from : ours,
                  size);
  } else if (size != 0) {
    from != nullptr ? copy(to + each.done, {from, size})
                    : void(std::memset(to + each.done, 0, size));
  }
  note_done(each, size);
}

bool schedule::advance() {
  for (const auto& [rank, header, key] : answers_)
    address_.send_chunk(
        rank, header,
        std::as_bytes(std::span{&key, header.what == chunk_header::kind::key ? 1U : 0U}));
  answers_.clear();
  for (const std::size_t place : active_) {
    stream& each = streams_[place];
    if (each.is_over) continue;
    if (each.what == action::send) {
      if (each.chunk_size == 0) begin_send(each);
      each.puts != nullptr ? put_pieces(each) : send_chunks(each);
    } else {
      const bool keeps_pace =
          place + 1 == streams_.size() && unfinished_ > 1 && each.into.operand == nullptr;
      const std::size_t reach = std::min(reach_of(each), keeps_pace ? pace_ : each.part.size);
      if (reach > each.done)
        consume(each, each.from != nullptr ? each.from + each.done : nullptr, reach - each.done);
    }
  }
  std::erase_if(active_, [this](std::size_t place) { return streams_[place].is_over; });
  if (!aside_.empty()) {
    const std::size_t size =
        unfinished_ == 0 ? aside_.size() : std::min(aside_.size(), longest_aside);
    copy(std::exchange(aside_to_, aside_to_ + size), aside_.first(size));
    aside_ = aside_.subspan(size);
    if (!aside_.empty()) team_.wake(address_.number);
  }
  if (unfinished_ == 0 && !isolated_) throw peer_failure{isolated_.error()};
  return unfinished_ == 0 && !is_lending();
}

bool schedule::try_take(int sender, const chunk_header& header, fabric::bytes body) {
  stream* const each = find(action::receive, sender, header.stream);
  if (each == nullptr || each->is_over) return false;
  if (header.what == chunk_header::kind::failure) {
    reader in{body};
    if (!isolates_failures_) throw peer_failure{read_failure(in)};
    if (isolated_) isolated_ = read_failure(in);
    note_done(*each, each->part.size - each->done);
    return true;
  }
  if (header.what == chunk_header::kind::key_wanted) {
    answer_wish_for_key(*each);
    return true;
  }
  if (header.offset != each->done) return false;
  if (header.what == chunk_header::kind::placed) {
    reader in{body};
    const auto size = decode<std::uint64_t>(in);
    if (!each->is_opened || size > each->part.size - each->done)
      reader::reject("a put does not fit its stream");
    note_done(*each, size);
    return true;
  }
  if (body.size() > each->part.size - each->done || body.size() % element_size() != 0)
    reader::reject("a chunk does not fit its stream");
  if (each->done + body.size() > reach_of(*each)) return false;
  consume(*each, body.data(), body.size());
  if (header.what == chunk_header::kind::watched_data)
    answers_.push_back({sender, {each->done, header.stream, chunk_header::kind::consumed}});
  return true;
}

void schedule::take_answer(int sender, const chunk_header& header, reader& body) {
  stream* const each = find(action::send, sender, header.stream);
  if (each == nullptr || each->is_over) return;
  if (header.what == chunk_header::kind::refused)
    return note_done(*each, each->part.size - each->done);
  if (header.offset > each->done) reader::reject("a rank has consumed more than it was sent");
  each->consumed = std::max(each->consumed, header.offset);
  if (!std::exchange(each->awaits_key, false) || header.what != chunk_header::kind::key) return;
  fabric::memory_key key;
  body.read(&key, sizeof key);
  each->puts = &windows_.emplace_front(
      address_.net, address_.net.to(each->rank), fabric::bytes{each->from, each->part.size},
      each->done, put_limits, [team = team_.weak_from_this(), number = address_.number] {
        if (const std::shared_ptr<team_core> alive = team.lock()) alive->resume_soon(number);
      });
  each->puts->open(key);
}

void schedule::abort(const error& cause) {
  withdraw();
  for (const auto& [rank, header, key] : answers_)
    address_.send_chunk(rank, {0, header.stream, chunk_header::kind::refused});
  answers_.clear();
  if (unfinished_ == 0) return;
  fabric::buffer text = address_.net.endpoint().buffers().take(0);
  writer out{text, largest_chunk};
  write_failure(out, cause);
  for (stream& each : streams_) {
    if (each.what == action::send && !each.is_over)
      address_.send_chunk(each.rank, {each.done, each.number, chunk_header::kind::failure},
                          text.view());
    each.is_over = true;
  }
  active_.clear();
  unfinished_ = 0;
}

int schedule::awaited() const noexcept {
  for (const action what : {action::receive, action::send})
    for (const stream& each : streams_)
      if (each.what == what && !each.is_over) return each.rank;
  return -1;
}

}  // namespace odeon::detail
