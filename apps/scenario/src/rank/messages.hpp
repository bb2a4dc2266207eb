#pragma once

#include <map>
#include <mutex>

#include "roles.hpp"
#include "value.hpp"

namespace odeon::scenario {

/// Turns a script's values into CAF's messages and back, on one rank. It keeps every actor that it
/// has named. Any thread may call it.
class translator {
 public:
  translator(runtime& rt, roles own) noexcept : rt_{rt}, own_{own} {}

  /// Both work on a list of values.
  caf::message to_message(const value& values);
  value to_values(const caf::message& message);

  value name_of(const caf::actor& known);
  /// Null if this rank has never had its handle.
  caf::actor find(const value& name);
  /// Calls `visit` with the name of each actor in a value.
  static void for_each_actor(const value& within, const std::function<void(const value&)>& visit);

 private:
  caf::message to_element(const value& one);
  value from_element(const caf::message& message, std::size_t at);

  runtime& rt_;
  roles own_;
  std::mutex lock_;
  std::map<std::string, caf::actor> actors_;
};

/// A record of `code` and `message`.
value describe(const error& cause);
value describe(caf::actor_system& system, const caf::error& reason);

}  // namespace odeon::scenario
