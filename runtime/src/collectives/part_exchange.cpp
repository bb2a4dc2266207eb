#include "odeon/runtime/detail/collectives/part_exchange.hpp"

#include <fmt/format.h>

#include "collectives/messages.hpp"
#include "collectives/team_core.hpp"

namespace odeon::detail {

part_exchange::part_exchange(team_core& team, const collective_signature& agreed, std::size_t parts)
    : collective{team, agreed}, parcels_{team}, parts_{parts} {
  sends_bytes = true;
}

void part_exchange::begin() {
  const auto size = static_cast<std::size_t>(layout().size());
  const auto rank = static_cast<std::size_t>(layout().rank());
  if (is_source() && parts_ != size) refuse(fmt::format("{} parts", parts_));
  arrived_.assign(size, has_root(signature.kind));
  if (has_root(signature.kind)) arrived_[static_cast<std::size_t>(signature.root)] = false;
  arrived_[rank] = true;
  awaited_ = static_cast<std::size_t>(std::ranges::count(arrived_, false));
  if (!is_source()) return;
  keep_part(rank);
  fabric::buffer part = team().net().endpoint().buffers().take(0);
  for (std::size_t to = 0; to < size; ++to) {
    if (to == rank || !is_short(to, parcels_.limit())) continue;
    part.resize(0);
    writer out{part, parcels_.limit()};
    write_part(out, to);
    parcels_.add(static_cast<int>(to), part.view());
  }
}

void part_exchange::note_arrival(std::uint64_t member) {
  if (member >= arrived_.size() || arrived_[member])
    reader::reject("a part of a collective is not expected from its sender");
  arrived_[member] = true;
  --awaited_;
}

void part_exchange::read(reader& in, const step& /*at*/) {
  parcels_.take(in, [this](int from, fabric::bytes part) {
    note_arrival(static_cast<std::uint64_t>(from));
    reader value{part};
    read_part(value, static_cast<std::size_t>(from));
    value.expect_end();
  });
}

void part_exchange::after_steps() {
  // Each starts with its own neighbour, so that no rank is everybody's first.
  for (int offset = 1; is_source() && offset < layout().size(); ++offset) {
    const int peer = (layout().rank() + offset) % layout().size();
    if (is_short(static_cast<std::size_t>(peer), parcels_.limit())) continue;
    result<> sent;
    team().send_or_fail(*this, peer, sent, [&](writer& out, std::size_t& kept) {
      out.write_byte(part_tag);
      out.write_size(static_cast<std::uint64_t>(layout().rank()));
      kept = out.written();
      out.write_byte(value_tag);
      write_part(out, static_cast<std::size_t>(peer));
    });
    if (part_status_) part_status_ = sent;
  }
}

void part_exchange::take_part(int sender, reader& in) {
  const std::uint64_t member = in.read_size();
  note_arrival(member);
  if (team().world_rank(static_cast<int>(member)) != sender)
    reader::reject("a part of a collective names another sender");
  try {
    if (in.read_byte() != failure_tag) {
      read_part(in, member);
      in.expect_end();
    } else if (part_status_) {
      part_status_ = read_failure(in);
    }
  } catch (const std::bad_alloc&) {
    // Its chunks may follow, and only a collective that has failed turns them away.
    throw;
  } catch (...) {
    if (part_status_) part_status_ = team().failure_here();
  }
}

result<> part_exchange::ending() const {
  if (!status || part_status_) return status;
  return failure_of(signature.kind, part_status_.error());
}

}  // namespace odeon::detail
