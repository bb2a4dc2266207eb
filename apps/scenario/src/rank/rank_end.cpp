#include "rank/rank_end.hpp"

#include <odeon/runtime/cluster.hpp>

#include "rank/agent.hpp"

namespace odeon::scenario {
namespace {

value record_of(const statistics& now) {
  return {{"links", now.links},
          {"frames_sent", now.frames_sent},
          {"frames_received", now.frames_received},
          {"outstanding_bytes", now.outstanding_bytes},
          {"exported_actors", now.exported_actors},
          {"timers", now.timers},
          {"actor_turns", now.actor_turns},
          {"steals", now.steals},
          {"tasks", now.tasks},
          {"tasks_stolen", now.tasks_stolen},
          {"tasks_lent", now.tasks_lent}};
}

}  // namespace

void rank_end::set(runtime* rt, agent* serving) {
  const std::lock_guard guard{lock_};
  has_begun_ = true;
  rt_ = rt;
  agent_ = serving;
}

task<int> rank_end::live(runtime& rt) {
  if (app_ == nullptr) resident_ = resident::settle(rt, context_);
  const auto serving = app_ != nullptr ? nullptr : std::make_shared<agent>(rt, resident_);
  set(&rt, serving.get());
  const std::unique_ptr<rank_end, void (*)(rank_end*)> until_left{
      this, [](rank_end* self) { self->set(nullptr, nullptr); }};
  context_.tell({{"event", "ready"}});
  if (app_ != nullptr) {
    const int status = co_await (*app_)(rt);
    const value last{{"statistics", record_of(testing::statistics_of(rt))},
                     {"lost_ranks", rt.lost_ranks()}};
    context_.tell({{"event", "left"}, {"answers", last}});
    co_return status;
  }
  co_await serving->serve();
  co_return 0;
}

void rank_end::command(value given) {
  const std::lock_guard guard{lock_};
  if (rt_ != nullptr && given.at("verb") == "waits") {
    rt_->master().post([rt = rt_, tell = context_.tell] {
      tell({{"event", "waits"}, {"text", testing::describe_waits(*rt)}});
    });
  } else if (agent_ != nullptr) {
    agent_->take(std::move(given));
  }
}

value rank_end::answer(const value& question) {
  const std::lock_guard guard{lock_};
  if (!has_begun_) return question.at("about") == "statistics" ? record_of({}) : value::array();
  if (rt_ == nullptr) return {};
  if (question.at("about") == "lost_ranks") return rt_->lost_ranks();
  if (question.at("about") != "statistics") return agent_->answer(question);
  return record_of(testing::statistics_of(*rt_));
}

void apply_rule(const testing::faults& to, const value& rule) {
  const auto what = rule.at("rule").get<std::string>();
  const testing::links where{rule.value("from", testing::any_rank),
                             rule.value("to", testing::any_rank)};
  if (what == "faults") {
    to.set({rule.value("drop", 0.0), rule.value("duplicate", 0.0), rule.value("reorder", 0.0),
            rule.value("corrupt", 0.0), duration{rule.value("delay", duration::rep{0})}},
           where);
  } else if (what == "drop") {
    to.drop(rule.at("nth"), rule.at("kind").get<testing::traffic>(), where);
  } else if (what == "cut") {
    to.cut(rule.at("some"), rule.at("others"));
  } else if (what == "heal") {
    to.heal();
  } else if (what == "fail_write") {
    to.fail_write(rule.at("nth"), rule.at("rank"));
  } else if (what == "fill") {
    to.fill_disk(rule.at("room"), rule.value("rank", testing::any_rank));
  } else if (what == "free") {
    to.free_disk();
  } else {
    to.clear();
  }
}

}  // namespace odeon::scenario
