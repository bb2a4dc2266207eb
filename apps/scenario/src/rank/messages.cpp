#include "rank/messages.hpp"

#include <algorithm>
#include <limits>

namespace odeon::scenario {

/// A value that only Lua understands, with the handles of the actors that it names.
struct lua_value {
  std::string encoded;
  std::vector<caf::actor> actors;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& visit, lua_value& it) {
  return visit(it.encoded, it.actors);
}

ODEON_MESSAGE(lua_value, "odeon.scenario.lua_value")

namespace {

bool is_int(const value& one) {
  return one.is_number_integer() && std::in_range<int>(one.get<std::int64_t>());
}

template <class... T>
bool read_any_of(const caf::message& message, std::size_t at, value& into) {
  return ((message.match_element<T>(at) && (into = message.get_as<T>(at), true)) || ...);
}

}  // namespace

value describe(const error& cause) {
  return {{"code", to_string(cause.code())}, {"message", cause.what()}};
}

value describe(caf::actor_system& system, const caf::error& reason) {
  if (!reason) return {{"code", "normal"}, {"message", "it has quit"}};
  if (reason.category() == make_error(errc::actor_error).category() &&
      reason.context().match_elements<std::string>())
    return describe({static_cast<errc>(reason.code()), reason.context().get_as<std::string>(0)});
  return describe({errc::actor_error, system.render(reason)});
}

void translator::for_each_actor(const value& within,
                                const std::function<void(const value&)>& visit) {
  if (field_or<std::string>(within, "$", "") == "actor") return visit(within);
  if (within.is_structured())
    for (const value& each : within) for_each_actor(each, visit);
}

value translator::name_of(const caf::actor& known) {
  if (!known) return {{"$", "nil"}};
  const std::string key = to_string(known.address());
  const std::lock_guard guard{lock_};
  actors_.try_emplace(key, known);
  return {{"$", "actor"},
          {"key", key},
          {"id", known.id()},
          {"holder", rt_.rank()},
          {"is_home", known.node() == rt_.system().node()}};
}

caf::actor translator::find(const value& name) {
  const std::lock_guard guard{lock_};
  const auto found = actors_.find(name.at("key").get<std::string>());
  return found != actors_.end() ? found->second : caf::actor{};
}

caf::message translator::to_element(const value& one) {
  const auto is_list_of = [&](auto is_wanted) {
    return one.is_array() && !one.empty() && std::ranges::all_of(one, is_wanted);
  };
  if (one.is_boolean()) return caf::make_message(one.get<bool>());
  if (is_int(one)) return caf::make_message(one.get<int>());
  if (one.is_number_integer()) return caf::make_message(one.get<std::int64_t>());
  if (one.is_number()) return caf::make_message(one.get<double>());
  if (one.is_string()) return caf::make_message(one.get<std::string>());
  if (is_list_of(is_int)) return caf::make_message(one.get<std::vector<int>>());
  if (is_list_of(&value::is_number_float)) return caf::make_message(one.get<std::vector<double>>());
  if (is_list_of(&value::is_string)) return caf::make_message(one.get<std::vector<std::string>>());

  const auto kind = field_or<std::string>(one, "$", "");
  if (kind == "actor") return caf::make_message(find(one));
  if (kind == "atom")
    return caf::make_message(caf::atom_from_string(one.at("name").get<std::string>()));
  if (kind == "int64") return caf::make_message(one.at("number").get<std::int64_t>());
  if (kind == "value") return own_.value_maker(one.at("name"))(to_message(one.at("arguments")));
  lua_value made{encode(one), {}};
  for_each_actor(one, [&](const value& name) { made.actors.push_back(find(name)); });
  return caf::make_message(std::move(made));
}

caf::message translator::to_message(const value& values) {
  caf::message whole;
  for (const value& each : values)
    whole = whole.empty() ? to_element(each) : whole + to_element(each);
  return whole;
}

value translator::from_element(const caf::message& message, std::size_t at) {
  if (value plain;
      read_any_of<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                  std::uint16_t, std::uint32_t, std::uint64_t, float, double, std::string,
                  std::vector<int>, std::vector<double>, std::vector<std::string>>(message, at,
                                                                                   plain))
    return plain;
  if (message.match_element<caf::actor>(at)) return name_of(message.get_as<caf::actor>(at));
  if (message.match_element<caf::atom_value>(at))
    return {{"$", "atom"}, {"name", to_string(message.get_as<caf::atom_value>(at))}};
  if (!message.match_element<lua_value>(at)) return message.content().stringify(at);
  const auto& own = message.get_as<lua_value>(at);
  for (const caf::actor& each : own.actors) name_of(each);
  return decode(own.encoded);
}

value translator::to_values(const caf::message& message) {
  value all = value::array();
  for (std::size_t at = 0; at < message.size(); ++at) all.push_back(from_element(message, at));
  return all;
}

}  // namespace odeon::scenario
