// Tagged messages, channels and bulk transfers.

#include "rank/agent.hpp"

namespace odeon::scenario {
namespace {

tag tag_in(const value& command) {
  return command.at("tag").get<std::string>();
}

task<value> open_inbox(agent& self, const value& command) {
  const auto deliver = [&self, id = command.at("id")](const tagged_message& next) {
    ++self.items_told;
    self.lua->context().tell(
        {{"event", "item"}, {"id", id}, {"value", decode(next.text())}, {"from", next.peer()}});
  };
  self.inboxes.push_back(self.rt.subscribe(tag_in(command), on(self.rt.master(), deliver)));
  co_return nothing();
}

task<value> send_tagged(agent& self, const value& command) {
  const int peer = command.at("peer");
  const std::string payload = encode(command.at("value"));
  co_await self.rt.send(peer, tag_in(command), payload);
  co_return nothing();
}

task<value> open_channel(agent& self, const value& command) {
  qos::attributes wanted{command.at("type")};
  for (const auto& [name, number] : command.at("attributes").items()) wanted.values[name] = number;
  const int peer = command.at("peer");
  const channel opened = co_await self.rt.open_channel(peer, wanted);
  self.keep(self.channels, command.at("id"), opened);
  co_return nothing();
}

task<value> refuse_channels(agent& self, const value& command) {
  self.rt.accept_channels([reason = command.at("reason").get<std::string>()](int, const auto&) {
    return result<>{error{errc::refused, reason}};
  });
  co_return nothing();
}

task<value> send_on_channel(agent& self, const value& command) {
  const channel line = self.channels.at(command.at("channel"));
  if (command.contains("target")) {
    const caf::actor target = self.lua->names().find(command["target"]);
    const caf::message content = self.lua->names().to_message(command.at("values"));
    co_await line.send(target, content);
  } else {
    const std::string payload = encode(command.at("value"));
    co_await line.send(tag_in(command), payload);
  }
  co_return nothing();
}

task<value> close_channel(agent& self, const value& command) {
  const channel line = self.channels.at(command.at("channel"));
  co_await line.close();
  co_return nothing();
}

task<value> send_bulk(agent& self, const value& command) {
  const bulk_options usual;
  const bulk_options chosen{command.value("chunk", usual.chunk),
                            command.value("max_memory", usual.max_memory)};
  const bulk_transfer moving =
      self.rt.send_bulk(command.at("peer"), tag_in(command),
                        command.at("data").get_ref<const std::string&>(), chosen);
  self.keep(self.transfers, command.at("id"), moving);
  const std::uint64_t size = co_await moving.done();
  co_return only(size);
}

task<value> receive_bulk(agent& self, const value& command) {
  std::string data(command.at("size").get<std::size_t>(), '\0');
  const bulk_transfer moving = self.rt.receive_bulk(command.at("peer"), tag_in(command), data);
  self.keep(self.transfers, command.at("id"), moving);
  const std::uint64_t size = co_await moving.done();
  data.resize(size);
  co_return only(std::move(data));
}

task<value> cancel_transfer(agent& self, const value& command) {
  self.transfers.at(command.at("transfer")).cancel();
  co_return nothing();
}

}  // namespace

agent::verb_table channel_verbs() {
  return {{"inbox", open_inbox},
          {"send", send_tagged},
          {"open_channel", open_channel},
          {"refuse_channels", refuse_channels},
          {"send_on_channel", send_on_channel},
          {"close_channel", close_channel},
          {"send_bulk", send_bulk},
          {"receive_bulk", receive_bulk},
          {"cancel", cancel_transfer}};
}

}  // namespace odeon::scenario
