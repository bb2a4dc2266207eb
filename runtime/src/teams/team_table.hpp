#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "odeon/runtime/team.hpp"
#include "teams/collectives.hpp"

namespace odeon::detail {

/// The teams that a rank is in. It belongs to the master persona, except where marked.
class team_table {
 public:
  team_table(node& host, dist_table& dists);

  /// Any thread.
  [[nodiscard]] team& world() noexcept { return teams_[0]->face; }
  /// Each has its own sequence, so the runtime's waves never meet the program's collectives.
  [[nodiscard]] team& quiesce_waves() noexcept { return teams_[1]->face; }
  [[nodiscard]] team& exit_waves() noexcept { return teams_[2]->face; }
  [[nodiscard]] team& deadlock_waves() noexcept { return teams_[3]->face; }

  void on_message(connection& from, reader& in);
  /// Fails what is under way, and whatever starts later.
  void close();
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  struct parts {
    parts(node& host, dist_table& dists, std::uint8_t id, lane which)
        : engine{host, id, which}, face{engine, dists} {}
    collectives engine;
    team face;
  };

  std::vector<std::unique_ptr<parts>> teams_;
};

}  // namespace odeon::detail
