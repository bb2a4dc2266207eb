// Services and their clients.

#include "rank/agent.hpp"

namespace odeon::scenario {
namespace {

task<value> run_application(agent& self, const value& command) {
  const application& app = self.lua->context().own.app(command.at("name"));
  const int status = co_await app(self.rt);
  co_return only(status);
}

task<value> publish_actor(agent& self, const value& command) {
  self.rt.publish(command.at("name").get<std::string>(),
                  self.lua->names().find(command.at("target")));
  co_return nothing();
}

task<value> unpublish_actor(agent& self, const value& command) {
  self.rt.unpublish(command.at("name").get<std::string>());
  co_return nothing();
}

task<value> publish_tag(agent& self, const value& command) {
  self.rt.publish_tag(command.at("tag").get<std::string>());
  co_return nothing();
}

task<value> accept_clients(agent& self, const value& command) {
  const std::string wanted = command.at("address");
  const std::string bound = co_await self.rt.listen(wanted);
  co_return only(bound);
}

task<value> stop_serving(agent& self, const value&) {
  self.rt.stop_serving();
  co_await self.rt.serve();
  co_return nothing();
}

task<value> connect_to_server(agent& self, const value& command) {
  const std::string address = command.at("address");
  const server reached = co_await self.rt.connect(address);
  self.called = reached;
  co_return nothing();
}

task<value> look_up(agent& self, const value& command) {
  const std::string name = command.at("name");
  const caf::actor found = co_await self.called.value().lookup(name);
  co_return only(self.lua->names().name_of(found));
}

task<value> describe_link(agent& self, const value&) {
  const server& line = self.called.value();
  value fields = {line.is_connected(), std::to_string(line.incarnation()), line.transport()};
  co_return fields;
}

task<value> peer_of_actor(agent& self, const value& command) {
  co_return only(self.rt.peer_of(self.lua->names().find(command.at("target"))));
}

}  // namespace

agent::verb_table service_verbs() {
  return {{"run", run_application},       {"publish", publish_actor},
          {"unpublish", unpublish_actor}, {"publish_tag", publish_tag},
          {"listen", accept_clients},     {"stop_serving", stop_serving},
          {"connect", connect_to_server}, {"lookup", look_up},
          {"link", describe_link},        {"peer_of", peer_of_actor}};
}

}  // namespace odeon::scenario
