// Odeon's side of the rows above the fabric: odeon run -n 2 odeon-bench-runtime WORKLOAD.

#include <map>
#include <span>
#include <string_view>

#include "actor_crowds.hpp"
#include "runtime_workloads.hpp"
#include "side.hpp"

namespace bench {
namespace {

odeon::task<int> app(odeon::runtime& rt, std::span<char*> arguments) {
  std::map<std::string_view, odeon::task<> (*)(odeon::runtime&)> workloads{
      {"rpc-latency", rpc_latency},
      {"post-rate", post_rate},
      {"post-scatter", post_scatter},
      {"rpc-scatter", rpc_scatter},
      {"rpc-tails", rpc_tails},
      {"rpc-alone", rpc_alone},
      {"rpc-beside-bulk", rpc_beside_bulk},
      {"injection", injection},
      {"actor-latency", actor_latency},
      {"actor-rate", actor_rate},
      {"persona-rate", persona_rate},
      {"put-latency", put_latency},
      {"put-bandwidth", put_bandwidth},
      {"allreduce", allreduce},
      {"collectives", collectives},
      {"ack-rate", ack_rate},
      {"noop-rate", noop_rate},
      {"transfer", transfer},
      {"uts", tree_search},
      {"task-grain", task_grain},
      {"fork-join", fork_join},
      {"loop-for", loop_for},
      {"loop-reduce", loop_reduce},
      {"cg", conjugate_gradients},
      {"nothing", nothing},
      {"idle", idle},
      {"heap", heap},
      {"flood", flood},
      {"elements", elements},
  };
  for (const auto& [name, leader] : crowd_leaders()) workloads[name] = actor_crowd;
  co_await pick_workload(workloads, arguments)(rt);
  co_return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const std::span<char*> arguments{argv, argv + argc};
  return odeon::run(argc, argv, [=](odeon::runtime& rt) { return bench::app(rt, arguments); });
}
