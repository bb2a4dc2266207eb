#include "odeon/runtime/detail/collectives/parcels.hpp"

#include <algorithm>

#include "collectives/block_balance.hpp"
#include "odeon/qos/detail/engine/short_writer.hpp"

namespace odeon::detail {
namespace {

/// Two ranks and a size.
constexpr std::size_t largest_parcel_header = 13;

/// A part that is passed on costs a copy in each step, and one that goes directly costs a message.
std::size_t limit_for(const plan& layout, std::size_t max_message) noexcept {
  constexpr std::size_t step_heading = largest_step_heading + sizeof(block_balance);
  constexpr std::size_t good_message = std::size_t{1} << 20;
  if (layout.size() <= 2) return std::min(longest_in_a_step, max_message - step_heading);
  const std::size_t room = (max_message - step_heading) / layout.most_parcels();
  return std::min(std::clamp<std::size_t>(good_message / layout.most_parcels(), 64, 1024),
                  room - std::min(room, largest_parcel_header));
}

}  // namespace

parcel_router::parcel_router(team_core& team)
    : plan_{team.layout()},
      pool_{team.net().endpoint().buffers()},
      limit_{limit_for(plan_, team.net().settings().max_message)} {}

void parcel_router::add(int to, fabric::bytes part) {
  append(held_, {plan_.rank(), to, part});
}

void parcel_router::append(fabric::buffer& list, const parcel& next) {
  const std::size_t before = list.size();
  const std::size_t room = before + largest_parcel_header + next.part.size();
  if (list.data() == nullptr) list = pool_.take(room);
  list.resize(room);
  short_writer out{list.data() + before};
  out.write_size(static_cast<std::uint64_t>(next.from));
  out.write_size(static_cast<std::uint64_t>(next.to));
  out.write_size(next.part.size());
  if (!next.part.empty()) out.write(next.part.data(), next.part.size());
  list.resize(static_cast<std::size_t>(out.next - list.data()));
}

parcel_router::parcel parcel_router::read_parcel(reader& in) const {
  const std::uint64_t from = in.read_size();
  const std::uint64_t to = in.read_size();
  if (std::max(from, to) >= static_cast<std::uint64_t>(plan_.size()) || from == to)
    reader::reject("a routed part names a rank outside its team");
  return {static_cast<int>(from), static_cast<int>(to), in.take(in.read_size())};
}

fabric::bytes parcel_router::pass_on(const plan::step& at, fabric::bytes heading) {
  if (heading.empty() && plan_.size() == 2) return held_.view();
  leaving_ = pool_.copy(heading);
  const fabric::buffer all = std::move(held_);
  for (reader in{all.view()}; in.remaining() != 0;) {
    const parcel next = read_parcel(in);
    append(plan_.leads_to(at, next.to) ? leaving_ : held_, next);
  }
  return leaving_.view();
}

}  // namespace odeon::detail
