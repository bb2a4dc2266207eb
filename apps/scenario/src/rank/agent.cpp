#include "rank/agent.hpp"

namespace odeon::scenario {
namespace {

/// Its answer follows every event that the rank has had. An inbox takes a backlog in several turns.
task<value> catch_up(agent& self, const value&) {
  std::uint64_t before = 0;
  do {
    before = self.items_told;
    co_await self.rt.master().call([] {});
  } while (self.items_told != before);
  co_return nothing();
}

/// The actors that a command names have been learned before any verb runs.
task<value> learn(agent&, const value&) {
  co_return nothing();
}

const agent::verb_table& all_verbs() {
  static const agent::verb_table all = [] {
    agent::verb_table joined{{"sync", catch_up}, {"learn", learn}};
    for (const auto more : {actor_verbs, channel_verbs, team_verbs, memory_verbs, service_verbs})
      joined.merge(more());
    if constexpr (ODEON_WITH_HDF5 == 1) {
      joined.merge(file_verbs());
    } else {
      joined.emplace("open_file", [](agent&, const value&) -> task<value> {
        throw error{errc::unavailable, "this Odeon was built with ODEON_WITH_HDF5=OFF"};
      });
    }
    return joined;
  }();
  return all;
}

caf::actor held_actor(runtime& holder, const std::string& name) {
  return resident::of(holder)->names().find(decode(name));
}

}  // namespace

agent::agent(runtime& own, std::shared_ptr<resident> home) : rt{own}, lua{std::move(home)} {}

void agent::take(value command) {
  auto queue = [self = weak_from_this(), command = std::move(command)]() mutable {
    const std::shared_ptr<agent> alive = self.lock();
    if (!alive) return;
    alive->commands_.push_back(std::move(command));
    if (auto waiting = std::exchange(alive->idle_, std::nullopt)) waiting->set_value();
  };
  // A poll acknowledges a message before it delivers it, and the script may have seen that ACK.
  rt.scheduler().post([&master = rt.master(), queue = std::move(queue)]() mutable {
    master.post(std::move(queue));
  });
}

task<> agent::serve() {
  for (;;) {
    if (commands_.empty()) co_await idle_.emplace().get_future();
    value command = std::move(commands_.front());
    commands_.pop_front();
    if (command.at("verb") == "finish") co_return;
    const future<> learned = start(learn_actors(command));
    if (const result<> outcome = co_await learned.result(); !outcome) {
      report(command, outcome.error());
    } else {
      static_cast<void>(start(carry_out(shared_from_this(), std::move(command))));
    }
  }
}

task<> agent::learn_actors(const value& command) {
  std::vector<value> unknown;
  translator::for_each_actor(command, [&](const value& name) {
    if (!lua->names().find(name)) unknown.push_back(name);
  });
  for (const value& name : unknown) {
    const int holder = name.at("holder");
    const std::string encoded = encode(name);
    const caf::actor found = co_await rt.rpc<held_actor>(holder, encoded);
    lua->names().name_of(found);
  }
}

task<> agent::carry_out(std::shared_ptr<agent> self, value command) {
  // A verb that is no coroutine throws when it is called.
  const auto perform = [&]() -> task<value> {
    co_return co_await all_verbs().at(command.at("verb").get<std::string>())(*self, command);
  };
  future<value> work = start(perform());
  const result<value> outcome = co_await std::move(work).result();
  self->report(command, outcome);
}

void agent::report(const value& command, const result<value>& outcome) const {
  value event{{"event", "done"}, {"id", command.at("id")}};
  event[outcome ? "values" : "failure"] = outcome ? *outcome : describe(outcome.error());
  lua->context().tell(std::move(event));
}

value agent::answer(const value& question) {
  const std::int64_t id = question.at("id");
  const std::lock_guard guard{lock_};
  if (const auto found = transfers.find(id); found != transfers.end()) {
    const bulk_progress now = found->second.progress();
    return {{"done", now.done}, {"total", now.total}};
  }
  const auto found = channels.find(id);
  if (found == channels.end()) return {};
  const qos::channel_statistics now = found->second.statistics();
  return {{"sent", now.sent},
          {"failed", now.failed},
          {"overloaded", now.overloaded},
          {"unfinished", now.unfinished},
          {"received", now.received},
          {"held_bytes", now.held_bytes},
          {"segments", now.sender.segments},
          {"resent", now.sender.resent},
          {"timeouts", now.sender.timeouts}};
}

}  // namespace odeon::scenario
