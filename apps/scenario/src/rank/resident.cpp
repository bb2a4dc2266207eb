#include "rank/resident.hpp"

#include <algorithm>
#include <caf/event_based_actor.hpp>
#include <set>

namespace odeon::scenario {
namespace {

/// Hands each message to a handler in Lua. That runs as a *turn*, which may wait for an answer or a
/// time while later turns go on.
class lua_actor final : public caf::event_based_actor {
 public:
  lua_actor(caf::actor_config& settings, std::shared_ptr<resident> home, value start)
      : caf::event_based_actor{settings}, home_{std::move(home)}, start_(std::move(start)) {}

  [[nodiscard]] const char* name() const override { return "lua"; }

  caf::behavior make_behavior() override {
    set_default_handler([this](caf::scheduled_actor*, caf::message_view& view) {
      take(view.move_content_to_message());
      return caf::result<caf::message>{caf::delegated<caf::message>{}};
    });
    set_down_handler([this](caf::down_msg& down) {
      const value why = describe(system(), down.reason);
      begin_turn({"down", watched_[down.source], why.at("code"), why.at("message")});
    });
    start_["self"] = home_->names().name_of(caf::actor_cast<caf::actor>(this));
    drive(std::exchange(start_, {}));
    return {[](caf::timeout_msg) {}};
  }

 private:
  void take(const caf::message& content) {
    const value sender = home_->names().name_of(caf::actor_cast<caf::actor>(current_sender()));
    if (current_message_id().is_request()) promises_.emplace(turns_ + 1, make_response_promise());
    begin_turn(home_->names().to_values(content), sender);
  }

  void begin_turn(const value& values, const value& sender = {}) {
    drive({{"order", "message"}, {"turn", ++turns_}, {"values", values}, {"sender", sender}});
  }

  void resume_turn(std::int64_t turn, const char* key, const value& outcome) {
    suspended_.erase(turn);
    drive({{"order", "resume"}, {"turn", turn}, {key, outcome}});
  }

  void drive(value order) {
    order["actor"] = id();
    try {
      for (const value& each : home_->run(std::move(order))) carry_out(each);
    } catch (const std::exception& cause) {
      home_->context().tell({{"event", "failure"}, {"message", cause.what()}});
    }
  }

  void carry_out(const value& wish) {
    translator& names = home_->names();
    const auto what = wish.at("wish").get<std::string>();
    const auto turn = wish.value<std::int64_t>("turn", 0);
    const caf::actor target = wish.contains("target") ? names.find(wish["target"]) : caf::actor{};
    const caf::message content = names.to_message(wish.value("values", value::array()));
    if (wish.contains("target") && !target)
      throw error{errc::not_found, "this rank has never been given that actor"};
    // Turn 0 is the actor's own function, which may loop for ever.
    if ((what == "request" || what == "sleep") && turn != 0) suspended_.insert(turn);
    if (what == "send") {
      send(target, content);
    } else if (what == "request") {
      const auto answered = [this, turn](const result<caf::message>& answer) {
        answer ? resume_turn(turn, "values", home_->names().to_values(*answer))
               : resume_turn(turn, "failure", describe(answer.error()));
      };
      runtime_of(this).request<caf::message>(target, content, on(this, answered));
    } else if (what == "sleep") {
      const auto woken = [this, turn](const result<>&) {
        resume_turn(turn, "values", value::array());
      };
      runtime_of(this).sleep(duration{wish.at("time").get<duration::rep>()}, on(this, woken));
    } else if (what == "reply") {
      if (auto owed = promises_.extract(turn)) owed.mapped().deliver(content);
    } else if (what == "monitor") {
      watched_[target.address()] = wish["target"];
      monitor(target);
    } else if (what == "link") {
      link_to(target);
    } else {
      quit(wish.contains("reason")
               ? make_error({errc::actor_error, wish["reason"].get<std::string>()})
               : caf::error{});
    }
  }

  void on_exit() override {
    const auto is_unasked = [this](std::int64_t turn) { return !promises_.contains(turn); };
    if (fail_state() == caf::exit_reason::user_shutdown &&
        std::ranges::any_of(suspended_, is_unasked))
      home_->context().tell(
          {{"event", "failure"},
           {"message", "the job has ended while an actor was still handling a message"}});
    promises_.clear();
    // It holds a handle to this actor.
    home_.reset();
  }

  std::shared_ptr<resident> home_;
  value start_;
  std::int64_t turns_ = 0;
  std::map<std::int64_t, caf::response_promise> promises_;
  /// The turns that wait for an answer or a time.
  std::set<std::int64_t> suspended_;
  std::map<caf::actor_addr, value> watched_;
};

/// A simulation has many ranks in one process.
struct address_book {
  std::mutex lock;
  std::map<const runtime*, std::weak_ptr<resident>> residents;
};

address_book& addresses() {
  static address_book all;
  return all;
}

}  // namespace

std::shared_ptr<resident> resident::settle(runtime& rt, rank_context context) {
  auto made = std::make_shared<resident>(rt, std::move(context));
  const std::lock_guard guard{addresses().lock};
  addresses().residents[&rt] = made;
  return made;
}

std::shared_ptr<resident> resident::of(runtime& rt) {
  const std::lock_guard guard{addresses().lock};
  return std::shared_ptr<resident>{addresses().residents.at(&rt)};
}

caf::actor resident::spawn(const value& code, const value& arguments) {
  return rt_.system().spawn<lua_actor>(
      shared_from_this(),
      value{{"order", "spawn"}, {"turn", 0}, {"code", code}, {"values", arguments}});
}

value resident::call(const value& code, const value& arguments) {
  const value reply = run({{"order", "call"}, {"code", code}, {"values", arguments}}).at(0);
  if (reply.contains("raised")) throw std::runtime_error{reply["raised"].get<std::string>()};
  return reply.at("values");
}

value resident::run(value order) {
  order["now"] = (rt_.now() - context_.epoch).count();
  const std::lock_guard guard{lock_};
  if (!lua_) {
    const auto host = [this](const std::string&, const value& event) {
      context_.tell(event);
      return value{};
    };
    lua_.emplace("resident", host, context_.watch);
    lua_->call({{"order", "begin"}, {"rank", rt_.rank()}, {"seed", context_.seed}});
  }
  return lua_->call(order);
}

}  // namespace odeon::scenario
