#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

namespace odeon::scenario {

/// What passes between Lua and C++, and between processes. Its texts may hold any bytes. One that
/// stands for something other than a list has that kind's name under the key "$": see lua/wire.lua.
using value = nlohmann::json;

inline std::string encode(const value& whole) {
  std::string bytes;
  value::to_cbor(whole, bytes);
  return bytes;
}

inline value decode(std::string_view bytes) {
  return value::from_cbor(bytes);
}

/// Lua cannot tell an empty list from an empty record.
template <class T>
T field_or(const value& record, const char* name, T otherwise) {
  return record.is_object() ? record.value(name, otherwise) : otherwise;
}

}  // namespace odeon::scenario
