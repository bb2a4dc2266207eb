#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "value.hpp"

struct lua_State;

namespace odeon::scenario {

/// An interpreter that runs one of the `lua_modules`, whose value is a function. One thread at a
/// time calls it.
class lua_state {
 public:
  /// What Lua's `host(name, record)` does. An exception becomes Lua's second result.
  using host_function = std::function<value(const std::string& name, const value& given)>;
  /// Called every few thousand instructions, with a way to learn the script's "FILE:LINE".
  using watcher = std::function<void(const std::function<std::string()>& where)>;

  static constexpr std::size_t most_memory = std::size_t{1} << 30;

  lua_state(const char* module, host_function host, watcher watch = {});
  lua_state(const lua_state&) = delete;
  lua_state& operator=(const lua_state&) = delete;
  ~lua_state();

  /// Throws `std::runtime_error` for an error that Lua has not caught.
  value call(const value& given);

 private:
  struct callbacks;

  void call_protected(int arguments);

  host_function host_;
  watcher watch_;
  std::size_t memory_ = 0;
  lua_State* lua_ = nullptr;
};

}  // namespace odeon::scenario
