// Collectives.

#include <algorithm>

#include "rank/agent.hpp"

namespace odeon::scenario {
namespace {

team team_in(const agent& self, const value& command) {
  return self.teams.at(command.at("team"));
}

/// Gives the members' ranks in the job.
value adopt(agent& self, const value& command, const team& made) {
  self.teams.emplace(command.at("id"), made);
  value members = value::array();
  for (int member = 0; member < made.size(); ++member) members.push_back(made.world_rank(member));
  return only(std::move(members));
}

task<value> barrier(agent& self, const value& command) {
  const team ranks = team_in(self, command);
  co_await ranks.barrier();
  co_return nothing();
}

task<value> broadcast(agent& self, const value& command) {
  const team ranks = team_in(self, command);
  const std::string own = encode(command.at("value"));
  const int root = command.at("root");
  const std::string roots = co_await ranks.broadcast(own, root);
  co_return only(decode(roots));
}

task<value> allgather(agent& self, const value& command) {
  const team ranks = team_in(self, command);
  const std::string own = encode(command.at("value"));
  const std::vector<std::string> parts = co_await ranks.allgather(own);
  value all = value::array();
  for (const std::string& each : parts) all.push_back(decode(each));
  co_return only(std::move(all));
}

template <class T>
task<value> allreduce_as(const team& ranks, const value& command) {
  const auto combine = [how = command.at("operation").get<std::string>()](T one, T other) {
    return how == "sum" ? one + other : how == "min" ? std::min(one, other) : std::max(one, other);
  };
  const T own = command.at("value");
  const T all = co_await ranks.allreduce(own, combine);
  co_return only(all);
}

task<value> allreduce(agent& self, const value& command) {
  const team ranks = team_in(self, command);
  if (command.at("value").is_number_float())
    co_return co_await allreduce_as<double>(ranks, command);
  co_return co_await allreduce_as<std::int64_t>(ranks, command);
}

task<value> split(agent& self, const value& command) {
  const team ranks = team_in(self, command);
  const int color = command.at("color");
  const int key = command.at("key");
  const team made = co_await ranks.split(color, key);
  co_return adopt(self, command, made);
}

task<value> shrink(agent& self, const value& command) {
  const team ranks = team_in(self, command);
  const team made = co_await ranks.shrink();
  co_return adopt(self, command, made);
}

task<value> quiesce(agent& self, const value&) {
  co_await self.rt.quiesce();
  co_return nothing();
}

}  // namespace

agent::verb_table team_verbs() {
  return {{"barrier", barrier},     {"broadcast", broadcast}, {"allgather", allgather},
          {"allreduce", allreduce}, {"split", split},         {"shrink", shrink},
          {"quiesce", quiesce}};
}

}  // namespace odeon::scenario
