#include "lua_state.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <lua.hpp>
#include <stdexcept>

#include "lua_modules.hpp"

namespace odeon::scenario {
namespace {

/// Lua is built as C++ here, so its errors unwind these functions as exceptions do.
void push(lua_State* lua, const value& given) {
  luaL_checkstack(lua, 3, "a value nests too deep");
  if (given.is_boolean()) {
    lua_pushboolean(lua, given.get<bool>() ? 1 : 0);
  } else if (given.is_number_integer()) {
    lua_pushinteger(lua, given.get<lua_Integer>());
  } else if (given.is_number()) {
    lua_pushnumber(lua, given.get<double>());
  } else if (given.is_string()) {
    const auto& text = given.get_ref<const std::string&>();
    lua_pushlstring(lua, text.data(), text.size());
  } else if (given.is_array()) {
    lua_createtable(lua, static_cast<int>(given.size()), 0);
    for (lua_Integer index = 0; const value& each : given) {
      push(lua, each);
      lua_rawseti(lua, -2, ++index);
    }
  } else if (given.is_object()) {
    lua_createtable(lua, 0, static_cast<int>(given.size()));
    for (const auto& [key, each] : given.items()) {
      push(lua, each);
      lua_setfield(lua, -2, key.c_str());
    }
  } else {
    lua_pushnil(lua);
  }
}

value pop(lua_State* lua);

/// The modules give only lists, and records with texts for keys.
value read_table(lua_State* lua) {
  luaL_checkstack(lua, 3, "a value nests too deep");
  value made = value::array();
  const auto length = static_cast<lua_Integer>(lua_rawlen(lua, -1));
  for (lua_Integer index = 1; index <= length; ++index) {
    lua_rawgeti(lua, -1, index);
    made.push_back(pop(lua));
  }
  if (length != 0) return made;
  for (lua_pushnil(lua); lua_next(lua, -2) != 0;) {
    if (made.is_array()) made = value::object();
    const std::string key = luaL_checkstring(lua, -2);
    made[key] = pop(lua);
  }
  return made;
}

value pop(lua_State* lua) {
  value made;
  if (lua_isinteger(lua, -1) != 0) {
    made = lua_tointeger(lua, -1);
  } else if (lua_type(lua, -1) == LUA_TNUMBER) {
    made = lua_tonumber(lua, -1);
  } else if (lua_type(lua, -1) == LUA_TSTRING) {
    made = std::string{lua_tostring(lua, -1), lua_rawlen(lua, -1)};
  } else if (lua_isboolean(lua, -1)) {
    made = lua_toboolean(lua, -1) != 0;
  } else if (lua_istable(lua, -1)) {
    made = read_table(lua);
  }
  lua_pop(lua, 1);
  return made;
}

/// A script's chunks are named "@FILE", and the modules' "=NAME".
std::string innermost_line_of_script(lua_State* lua) {
  lua_Debug frame{};
  for (int level = 0; lua_getstack(lua, level, &frame) != 0; ++level)
    if (lua_getinfo(lua, "Sl", &frame) != 0 && frame.source[0] == '@')
      return fmt::format("{}:{}", frame.source + 1, frame.currentline);
  return {};
}

}  // namespace

struct lua_state::callbacks {
  static lua_state& owner_of(lua_State* lua) {
    void* self = nullptr;
    lua_getallocf(lua, &self);
    return *static_cast<lua_state*>(self);
  }

  static void* allocate(void* owner, void* block, std::size_t before, std::size_t size) {
    lua_state& self = *static_cast<lua_state*>(owner);
    const std::size_t others = self.memory_ - (block != nullptr ? before : 0);
    if (size > most_memory - others) return nullptr;
    self.memory_ = others + size;
    if (size != 0) return std::realloc(block, size);
    std::free(block);
    return nullptr;
  }

  static int host(lua_State* lua) {
    lua_settop(lua, 2);
    const value given = pop(lua);
    try {
      push(lua, owner_of(lua).host_(lua_tostring(lua, 1), given));
      return 1;
    } catch (const std::exception& cause) {
      lua_pushnil(lua);
      lua_pushstring(lua, cause.what());
      return 2;
    }
  }

  static int where(lua_State* lua) {
    const std::string found = innermost_line_of_script(lua);
    push(lua, found.empty() ? value{} : value(found));
    return 1;
  }

  static void hook(lua_State* lua, lua_Debug*) {
    owner_of(lua).watch_([lua] { return innermost_line_of_script(lua); });
  }
};

lua_state::lua_state(const char* module, host_function host, watcher watch)
    : host_{std::move(host)},
      watch_{std::move(watch)},
      lua_{lua_newstate(&callbacks::allocate, this)} {
  if (lua_ == nullptr) throw std::bad_alloc{};
  luaL_openlibs(lua_);
  lua_register(lua_, "host", &callbacks::host);
  lua_register(lua_, "script_line", &callbacks::where);
  lua_newtable(lua_);
  for (const auto& [name, source] : lua_modules()) {
    lua_pushlstring(lua_, source.data(), source.size());
    lua_setfield(lua_, -2, name);
  }
  lua_setglobal(lua_, "sources");
  constexpr int instructions = 20'000;
  if (watch_) lua_sethook(lua_, &callbacks::hook, LUA_MASKCOUNT, instructions);
  luaL_loadstring(lua_, R"(
    package.searchers = { function(name) return assert(load(sources[name], "=" .. name)) end }
    return (require(...)))");
  lua_pushstring(lua_, module);
  call_protected(1);
}

lua_state::~lua_state() {
  lua_close(lua_);
}

void lua_state::call_protected(int arguments) {
  if (lua_pcall(lua_, arguments, 1, 0) == LUA_OK) return;
  const std::string cause = luaL_tolstring(lua_, -1, nullptr);
  lua_pop(lua_, 2);
  throw std::runtime_error{cause};
}

value lua_state::call(const value& given) {
  lua_pushvalue(lua_, 1);
  push(lua_, given);
  call_protected(1);
  return pop(lua_);
}

}  // namespace odeon::scenario
