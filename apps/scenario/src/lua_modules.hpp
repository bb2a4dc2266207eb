#pragma once

#include <span>
#include <string_view>

namespace odeon::scenario {

struct lua_module {
  const char* name;
  std::string_view source;
};

/// The files of lua/, which the build puts into the program.
std::span<const lua_module> lua_modules();

}  // namespace odeon::scenario
