#include "odeon/runtime/detail/collectives/collective.hpp"

#include <fmt/format.h>

#include "collectives/schedule.hpp"
#include "collectives/team_core.hpp"

namespace odeon::detail {

collective::collective(team_core& team, const collective_signature& agreed) noexcept
    : signature{agreed}, team_{team}, plan_{team.layout()} {}

collective::~collective() = default;

void collective::write(writer& out, const step& at) {
  const fabric::bytes carried = payload(at);
  out.write(carried.data(), carried.size());
}

void collective::refuse(const std::string& argument) const {
  throw peer_failure{
      {errc::invalid_argument,
       fmt::format("rank {} gave {} to a team of {}", team_.net().rank(), argument, plan_.size())}};
}

schedule& collective::chunks() {
  if (!chunks_) chunks_ = std::make_unique<schedule>(team_, number_);
  return *chunks_;
}

bool collective::is_allowed(std::size_t size) const noexcept {
  return size <= team_.net().settings().max_message && team_.which_lane() == lane::calls;
}

void collective::send_beside(int peer, std::size_t index, fabric::bytes contents) {
  chunks().send(peer, static_cast<std::uint32_t>(index), {0, contents.size()}, contents.data());
}

void collective::receive_beside(int peer, std::size_t index, std::span<std::byte> contents) {
  chunks().receive(peer, static_cast<std::uint32_t>(index), {0, contents.size()},
                   {contents.data()});
}

}  // namespace odeon::detail
