#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <odeon/odeon.hpp>

#include "rank/resident.hpp"

namespace odeon::scenario {

struct open_files;

/// Carries out a script's commands on one rank, with the calls that any program has. It belongs to
/// the master persona, except where marked.
class agent : public std::enable_shared_from_this<agent> {
 public:
  /// Gives the command's results, as a list. What it makes is kept under the command's "id".
  using verb = task<value> (*)(agent& self, const value& command);
  using verb_table = std::map<std::string_view, verb>;

  agent(runtime& own, std::shared_ptr<resident> home);
  agent(const agent&) = delete;
  agent& operator=(const agent&) = delete;

  /// Starts the commands in their order, until one says to finish.
  task<> serve();
  /// These two from any thread. A question has its answer at once.
  void take(value command);
  value answer(const value& question);

  template <class T>
  void keep(std::map<std::int64_t, T>& shelf, std::int64_t id, T made) {
    const std::lock_guard guard{lock_};
    shelf.insert_or_assign(id, std::move(made));
  }

  runtime& rt;
  const std::shared_ptr<resident> lua;

  /// Only `keep` changes these two.
  std::map<std::int64_t, channel> channels;
  std::map<std::int64_t, bulk_transfer> transfers;
  std::map<std::int64_t, team> teams{{0, rt.world()}};
  std::shared_ptr<open_files> storage;
  std::uint64_t items_told = 0;
  std::vector<subscription> inboxes;
  std::optional<server> called;

 private:
  /// Fetches the handles that the command names and this rank lacks.
  task<> learn_actors(const value& command);
  static task<> carry_out(std::shared_ptr<agent> self, value command);
  void report(const value& command, const result<value>& outcome) const;

  std::mutex lock_;
  std::deque<value> commands_;
  std::optional<promise<>> idle_;
};

agent::verb_table actor_verbs();
agent::verb_table channel_verbs();
agent::verb_table team_verbs();
agent::verb_table memory_verbs();
agent::verb_table file_verbs();
agent::verb_table service_verbs();

/// The results of a command that has none, and of one that has one.
inline value nothing() {
  return value::array();
}
inline value only(value one) {
  return value::array({std::move(one)});
}

}  // namespace odeon::scenario
