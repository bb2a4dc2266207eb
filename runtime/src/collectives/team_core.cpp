// A message is the team's id, the collective's number, and then one of these:
//   a step:     its kind, the type's hash, the root if it has one, and the value if it carries one;
//   a failure:  `failure_tag`, and an error's code and text;
//   a part:     `part_tag`, the sender's rank in the team, and a failure or `value_tag` and a
//   value.

#include "collectives/team_core.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "calls/function_table.hpp"
#include "collectives/team_table.hpp"
#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/detail/scheduler/outgoing.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {
namespace {

/// Above every `collective_kind`.
constexpr std::uint8_t value_tag = 0x20;
constexpr std::uint8_t part_tag = 0x40;
constexpr std::uint8_t failure_tag = 0x80;

constexpr std::array collective_names{"barrier", "allreduce", "allgather", "alltoallv", "split",
                                      "route",   "create",    "broadcast", "reduce",    "gather"};

constexpr std::size_t largest_flat_value = 256;
constexpr std::size_t largest_heading = 32;

void write_signature(auto& out, const collective_signature& call) {
  out.write(&call.kind, sizeof call.kind);
  out.write(&call.type, sizeof call.type);
  if (has_root(call.kind)) out.write_size(static_cast<std::uint32_t>(call.root));
}

collective_signature read_signature(std::uint8_t tag, reader& in) {
  if (tag > static_cast<std::uint8_t>(collective_kind::gather))
    reader::reject("a collective is of an unknown kind");
  collective_signature call{static_cast<collective_kind>(tag), decode<std::uint32_t>(in)};
  if (has_root(call.kind)) call.root = static_cast<int>(in.read_size());
  return call;
}

[[gnu::cold]] error read_failure(reader& in) {
  const auto code = decode<errc>(in);
  return {code, decode<std::string>(in)};
}

/// The exception that is being handled, as every rank will see it.
[[gnu::cold]] error failure_on(int rank) {
  const error cause = to_error(std::current_exception());
  return {cause.code(), fmt::format("on rank {}: {}", rank, cause.what())};
}

[[gnu::cold]] error failure_of(collective_kind kind, const error& cause) {
  return {cause.code(), fmt::format("{}: {}", name_of(kind), cause.what())};
}

[[gnu::cold]] error mismatch(int one, collective_signature first, int other,
                             collective_signature second) {
  if (one > other) {
    std::swap(one, other);
    std::swap(first, second);
  }
  const std::string how = first.kind != second.kind
                              ? fmt::format("{} and {}", name_of(first.kind), name_of(second.kind))
                          : first.root != second.root
                              ? fmt::format("with roots {} and {}", first.root, second.root)
                              : "with values of different types";
  return {errc::misuse,
          fmt::format("ranks {} and {} called different collectives: {}", one, other, how)};
}

std::uint64_t number_of(const std::unique_ptr<collective>& call) noexcept {
  return call->number;
}

}  // namespace

const char* name_of(collective_kind kind) noexcept {
  return collective_names[static_cast<std::size_t>(kind)];
}

error renamed(std::string_view call, const error& cause) {
  std::string_view text = cause.what();
  if (text.starts_with("rpc to ")) return {cause.code(), fmt::format("{}{}", call, text.substr(3))};
  const std::size_t colon = text.find(": ");
  if (colon != std::string_view::npos &&
      std::ranges::count(collective_names, text.substr(0, colon)) != 0)
    text.remove_prefix(colon + 2);
  return {cause.code(), fmt::format("{}: {}", call, text)};
}

team_core::team_core(team_table& table, team_members members, lane which, bool keeps)
    : table_{table},
      net_{table.host().net()},
      master_{table.host().master().core()},
      members_{std::move(members)},
      lane_{which},
      kept_by_table_{keeps},
      plan_{members_.rank, members_.size} {}

void team_core::start(std::unique_ptr<collective> call) {
  call->number = started_.fetch_add(1, std::memory_order_relaxed);
  if (on_master()) [[likely]]
    return run(std::move(call));
  master_.post([self = shared_from_this(), call = std::move(call)]() mutable {
    self->run(std::move(call));
  });
}

/// A team may be made after a loss, and by another thread.
inline bool team_core::has_ended() {
  if (losses_reviewed_ != table_.agreements().lost().size()) [[unlikely]]
    review_losses();
  return ended_.has_value();
}

void team_core::run(std::unique_ptr<collective> call) {
  if (table_.closed() || has_ended()) [[unlikely]] {
    call->status = ended_.value_or(ended_early());
    return finish(*call);
  }
  const collective_kind kind = call->signature.kind;
  if (has_root(kind) || kind == collective_kind::alltoallv || members_.size == 0)
    call->status = check_arguments(*call);
  if (advance(*call)) return finish(*call);
  if (under_way_.empty() && !kept_by_table_) busy_ = shared_from_this();
  const auto later = std::ranges::upper_bound(under_way_, call->number, {}, number_of);
  under_way_.insert(later, std::move(call));
}

result<> team_core::check_arguments(const collective& call) const {
  if (members_.size == 0) return error{errc::misuse, "this rank joined no team"};
  const auto refuse = [this](const std::string& argument) {
    return error{errc::invalid_argument,
                 fmt::format("rank {} gave {} to a team of {}", world_rank(members_.rank), argument,
                             members_.size)};
  };
  if (call.signature.root < 0 || call.signature.root >= members_.size)
    return refuse(fmt::format("root {}", call.signature.root));
  if (call.signature.kind == collective_kind::alltoallv) {
    const auto parts = std::ssize(static_cast<const part_exchange&>(call).arrived);
    if (parts != members_.size) return refuse(fmt::format("{} parts", parts));
  }
  return {};
}

bool team_core::advance(collective& call) {
  while (call.step < plan_.steps().size()) {
    const plan::step& next = plan_.steps()[call.step];
    if (next.sends) send(call, next.peer);
    if (next.receives == combine::nothing) {
      ++call.step;
      continue;
    }
    if (early_.empty()) return false;
    const int sender = world_rank(next.peer);
    const auto early = early_.extract({call.number, sender});
    if (!early) return false;
    reader in{early.mapped().view(), &net_.handles(), sender};
    receive(call, in);
  }
  // The steps of an alltoallv carry no values, so they fail on every rank or on none.
  if (call.signature.kind != collective_kind::alltoallv || !call.status) return true;
  return send_parts(static_cast<part_exchange&>(call));
}

/// Sends what `fill(out, kept)` writes. If that throws, or `status` is an error already, the error
/// follows the first `kept` bytes instead.
template <class Fill>
void team_core::send_or_fail(peer_link& link, std::uint64_t number, result<>& status, Fill fill) {
  constexpr std::size_t longest_text = 400;
  outgoing out{net_, link, lane_};
  out.write_size(members_.id);
  out.write_size(number);
  std::size_t kept = out.written();
  try {
    if (status) fill(out, kept);
  } catch (...) {
    status = failure_on(world_rank(members_.rank));
  }
  if (!status) {
    out.truncate(kept);
    out.write_byte(failure_tag);
    encode(out, status.error().code());
    encode(out, std::string_view{status.error().what()}.substr(0, longest_text));
  }
  // This rank may be done with the collective, and compute, while its peer waits for this.
  out.send(collective_record, true);
}

void team_core::send(collective& call, int peer) {
  peer_link& link = net_.to(world_rank(peer));
  const bool carries = plan_.carries(call.signature, members_.rank, peer);
  if (call.status && (!carries || !call.flat_value.empty()) &&
      try_send_flat(call, link, carries ? call.flat_value : fabric::bytes{})) [[likely]]
    return;
  send_encoded(call, peer, link, carries);
}

[[gnu::noinline]] void team_core::send_encoded(collective& call, int peer, peer_link& link,
                                               bool carries) {
  send_or_fail(link, call.number, call.status, [&](writer& out, std::size_t) {
    write_signature(out, call.signature);
    if (call.signature.kind == collective_kind::route)
      return static_cast<routing&>(call).pass_on(
          out, [&](int goal) { return plan_.leads_to(members_.rank, peer, goal); });
    if (carries) call.write(out);
  });
}

/// Does the work of `send_encoded` at half the cost. Returns false if it has done nothing.
inline bool team_core::try_send_flat(const collective& call, peer_link& link, fabric::bytes value) {
  if (lane_ != lane::calls || value.size() > largest_flat_value) return false;
  staged_calls* const batch = staged_calls::open(net_, link);
  if (batch == nullptr) return false;
  fabric::buffer& frame = batch->frame();
  const std::size_t start = frame.size() + qos::record_header_size;
  frame.reserve(start + largest_heading + largest_flat_value);
  std::byte* const body = frame.data() + start;
  short_writer out{body};
  out.write_size(members_.id);
  out.write_size(call.number);
  write_signature(out, call.signature);
  if (!value.empty()) out.write(value.data(), value.size());
  const auto size = static_cast<std::size_t>(out.next - body);
  qos::write_record_header(body - qos::record_header_size, collective_record, size);
  frame.resize(start + size);
  batch->added(true);
  return true;
}

void team_core::receive(collective& call, reader& in) {
  const plan::step& step = plan_.steps()[call.step++];
  if (!call.status) return;
  const int self = world_rank(members_.rank);
  try {
    if (const std::uint8_t tag = in.read_byte(); tag == failure_tag) [[unlikely]] {
      call.status = read_failure(in);
    } else if (const auto theirs = read_signature(tag, in); theirs != call.signature) [[unlikely]] {
      call.status = mismatch(self, call.signature, in.peer(), theirs);
    } else {
      if (plan_.carries(theirs, step.peer, members_.rank))
        call.read(in, theirs.kind == collective_kind::broadcast ? combine::replace : step.receives);
      in.expect_end();
    }
  } catch (...) {
    call.status = failure_on(self);
  }
}

bool team_core::send_parts(part_exchange& call) {
  // Each starts with its own neighbour, so that no rank is everybody's first.
  for (int offset = 1; offset < members_.size; ++offset) {
    const int peer = (members_.rank + offset) % members_.size;
    result<> sent;
    send_or_fail(net_.to(world_rank(peer)), call.number, sent, [&](writer& out, std::size_t& kept) {
      out.write_byte(part_tag);
      out.write_size(static_cast<std::uint64_t>(members_.rank));
      kept = out.written();
      out.write_byte(value_tag);
      call.write_part(out, static_cast<std::size_t>(peer));
    });
    if (call.part_status) call.part_status = sent;
  }
  call.keep_part(static_cast<std::size_t>(members_.rank));
  return ++call.arrivals == call.arrived.size();
}

bool team_core::receive_part(part_exchange& call, int sender, reader& in) {
  const std::uint64_t member = in.read_size();
  if (!call.status || member >= call.arrived.size() || call.arrived[member] ||
      world_rank(static_cast<int>(member)) != sender)
    reader::reject("a part of an alltoallv is not expected from its sender");
  call.arrived[member] = true;
  try {
    if (in.read_byte() != failure_tag) {
      call.read_part(in, member);
      in.expect_end();
    } else if (call.part_status) {
      call.part_status = read_failure(in);
    }
  } catch (...) {
    if (call.part_status) call.part_status = failure_on(world_rank(members_.rank));
  }
  return ++call.arrivals == call.arrived.size();
}

void team_core::finish(collective& call) const {
  const collective_kind kind = call.signature.kind;
  if (kind == collective_kind::alltoallv && call.status)
    call.status = static_cast<part_exchange&>(call).part_status;
  if (!call.status) [[unlikely]]
    call.status = failure_of(kind, call.status.error());
  const bool for_root = kind == collective_kind::reduce || kind == collective_kind::gather;
  call.finish(!for_root || call.signature.root == members_.rank);
}

void team_core::on_message(int sender, reader& in) {
  if (has_ended()) [[unlikely]]
    return;
  const std::uint64_t number = in.read_size();
  const auto place = [&] {
    if (!under_way_.empty() && under_way_.front()->number == number) [[likely]]
      return under_way_.begin();
    return std::ranges::lower_bound(under_way_, number, {}, number_of);
  };
  const auto found = place();
  collective* const call =
      found != under_way_.end() && (*found)->number == number ? found->get() : nullptr;
  if (reader{in}.read_byte() == part_tag) {
    // Its sender knows that this rank has started the same collective.
    if (call == nullptr || call->signature.kind != collective_kind::alltoallv)
      reader::reject("a part belongs to no alltoallv");
    static_cast<void>(in.read_byte());
    if (!receive_part(static_cast<part_exchange&>(*call), sender, in)) return;
  } else if (call != nullptr && call->step < plan_.steps().size() &&
             world_rank(plan_.steps()[call->step].peer) == sender) [[likely]] {
    receive(*call, in);
    if (!advance(*call)) return;
  } else {
    return keep_early(number, sender, in);
  }
  finish(*call);
  // Found anew, since the program's own code has run and may have started another.
  under_way_.erase(place());
  if (under_way_.empty()) busy_.reset();
}

[[gnu::noinline]] void team_core::keep_early(std::uint64_t number, int sender, reader& in) {
  fabric::buffer copy = net_.endpoint().buffers().copy(in.take(in.remaining()));
  if (!early_.emplace(std::pair{number, sender}, std::move(copy)).second)
    reader::reject("a collective's message came twice");
}

void team_core::review_losses() {
  const std::set<int>& lost = table_.agreements().lost();
  losses_reviewed_ = lost.size();
  for (int member = 0; member < members_.size && !ended_; ++member)
    if (lost.contains(world_rank(member))) return close(net_.to(world_rank(member)).refusal());
}

void team_core::close(const error& cause) {
  ended_ = cause;
  for (const std::unique_ptr<collective>& call : std::exchange(under_way_, {})) {
    call->status = cause;
    finish(*call);
  }
  early_.clear();
  busy_.reset();
}

void team_core::describe_waits(std::vector<std::string>& waits) const {
  const std::string team = members_.id == 0 ? "" : fmt::format(" in a team of {}", members_.size);
  for (const std::unique_ptr<collective>& call : under_way_) {
    const std::string awaited =
        call->step < plan_.steps().size()
            ? fmt::format("rank {}", world_rank(plan_.steps()[call->step].peer))
            : "parts";
    const std::string itself = fmt::format("{} (collective number {}{})",
                                           name_of(call->signature.kind), call->number, team);
    waits.push_back(fmt::format("{} in {}", awaited, names_.find(call->number).value_or(itself)));
  }
}

}  // namespace odeon::detail
