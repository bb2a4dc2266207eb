// Actors and calls.

#include <caf/event_based_actor.hpp>

#include "rank/agent.hpp"

namespace odeon::scenario {
namespace {

task<value> spawn_actor(agent& self, const value& command) {
  translator& names = self.lua->names();
  const value& code = command.at("code");
  if (!code.is_string()) co_return only(names.name_of(self.lua->spawn(code, command.at("values"))));
  const auto& make = self.lua->context().own.actor(code);
  co_return only(names.name_of(make(self.rt.system(), names.to_message(command.at("values")))));
}

task<value> send_to_actor(agent& self, const value& command) {
  translator& names = self.lua->names();
  const caf::actor target = names.find(command.at("target"));
  const caf::message content = names.to_message(command.at("values"));
  co_await self.rt.post(target, content);
  co_return nothing();
}

task<value> request_of_actor(agent& self, const value& command) {
  translator& names = self.lua->names();
  const caf::actor target = names.find(command.at("target"));
  const caf::message content = names.to_message(command.at("values"));
  const caf::message answer = co_await self.rt.request<caf::message>(target, content);
  co_return names.to_values(answer);
}

caf::behavior watcher(caf::event_based_actor* self, const caf::actor& watched,
                      const std::shared_ptr<resident>& home, std::int64_t id) {
  self->monitor(watched);
  self->set_down_handler([self, home, id](caf::down_msg& down) {
    const value why = describe(self->system(), down.reason);
    home->context().tell(
        {{"event", "done"}, {"id", id}, {"values", value::array({why["code"], why["message"]})}});
    self->quit();
  });
  return {[](caf::get_atom) {}};
}

task<value> monitor_actor(agent& self, const value& command) {
  const caf::actor made =
      self.rt.system().spawn(watcher, self.lua->names().find(command.at("target")), self.lua,
                             command.at("end").get<std::int64_t>());
  self.lua->names().name_of(made);
  // It may have ended already.
  static_cast<void>(co_await self.rt.request(made, caf::get_atom_v).result());
  co_return nothing();
}

task<value> stop_actor(agent& self, const value& command) {
  const caf::error reason =
      make_error({errc::actor_error, command.at("reason").get<std::string>()});
  caf::anon_send(self.lua->names().find(command.at("target")), caf::exit_msg{{}, reason});
  co_return nothing();
}

std::string call_lua(runtime& there, const std::string& encoded) {
  const value command = decode(encoded);
  return encode(resident::of(there)->call(command.at("code"), command.at("values")));
}

task<value> call_function(agent& self, const value& command) {
  const int peer = command.at("peer");
  const std::string encoded = encode(command);
  const std::string answer = co_await self.rt.rpc<call_lua>(peer, encoded);
  co_return decode(answer);
}

task<value> post_function(agent& self, const value& command) {
  const int peer = command.at("peer");
  const std::string encoded = encode(command);
  co_await self.rt.post<call_lua>(peer, encoded);
  co_return nothing();
}

}  // namespace

agent::verb_table actor_verbs() {
  return {{"spawn", spawn_actor},        {"send_to_actor", send_to_actor},
          {"request", request_of_actor}, {"monitor", monitor_actor},
          {"stop", stop_actor},          {"call", call_function},
          {"post", post_function}};
}

}  // namespace odeon::scenario
