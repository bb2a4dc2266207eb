#pragma once

#include <memory>
#include <vector>

#include "agent/joint_call.hpp"
#include "move/stage.hpp"

namespace odeon::io::detail {

/// The reads and writes of one `synchronize`, on one rank. Each of them lands, whatever happens.
class round {
 public:
  round(site& here, harvest taken) noexcept : here_{here}, taken_{std::move(taken)} {}

  /// Collective. Gives what the call is to report. Unless that is fatal, the data can move.
  task<fault> plan(joint_call& own);
  /// Collective, and beside the program's later calls. Gives the first failure.
  task<fault> move();

 private:
  void state_demands(joint_call& own) const;
  /// Leaves out the reads that pass a dataset's end.
  fault check_reads(std::map<std::uint32_t, demand>& demands);
  task<fault> plan_stage(stage::kind what, const std::map<std::uint32_t, demand>& demands);
  task<fault> plan_stages(joint_call& own);
  task<fault> move_stages();

  void land_writes(const fault& trouble) const;
  void land_reads(const fault& trouble) const;

  site& here_;
  harvest taken_;
  std::vector<std::shared_ptr<const stage>> stages_;
};

/// For `write_now` and `read_now`: one request, with no other rank but the metadata owner.
task<fault> move_alone(site& here, dataset& target, const std::shared_ptr<const batch>& work);

}  // namespace odeon::io::detail
