#include "teams/team_table.hpp"

namespace odeon::detail {

team_table::team_table(node& host, dist_table& dists) {
  for (const lane which : {lane::calls, lane::system, lane::system, lane::probe})
    teams_.push_back(
        std::make_unique<parts>(host, dists, static_cast<std::uint8_t>(teams_.size()), which));
}

void team_table::on_message(connection& from, reader& in) {
  const std::uint8_t id = in.read_byte();
  if (id >= teams_.size()) reader::reject("a collective names no team");
  teams_[id]->engine.on_message(from, in);
}

void team_table::close() {
  for (const auto& each : teams_) each->engine.close();
}

void team_table::describe_waits(std::vector<std::string>& waits) const {
  teams_[0]->engine.describe_waits(waits);
}

}  // namespace odeon::detail
