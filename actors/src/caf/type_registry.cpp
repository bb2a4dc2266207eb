#include "odeon/actors/detail/caf/type_registry.hpp"

#include <fmt/format.h>

#include <string_view>
#include <typeindex>
#include <unordered_map>

#include "odeon/actors/detail/codec/slot_map.hpp"

namespace odeon::detail {
namespace {

/// FNV-1a. It is part of the wire format.
std::uint64_t tag_of(std::string_view name) noexcept {
  std::uint64_t hash = 0xcbf2'9ce4'8422'2325;
  for (const char letter : name)
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100'0000'01b3;
  return hash;
}

struct address_hash {
  std::size_t operator()(const std::type_info* type) const noexcept {
    return reinterpret_cast<std::uintptr_t>(type) / alignof(std::type_info);
  }
};

struct registry {
  std::unordered_map<std::type_index, tagged_codec> by_type;
  /// The same, for the usual case that spares hashing a type's name.
  slot_map<const std::type_info*, const tagged_codec*, address_hash, 1024> by_address;
  slot_map<std::uint64_t, const element_codec*, std::identity, 1024> by_tag;
  std::string clash;
};

registry& the_registry() {
  static registry filled_before_main;
  return filled_before_main;
}

}  // namespace

bool register_element(const element_codec& codec, const char* name) noexcept {
  registry& table = the_registry();
  // Types in the unnamed namespaces of two files share the ABI's name. Their order of registration
  // tells them apart, and they cannot be shared with another binary anyway.
  std::uint64_t tag = tag_of(name != nullptr ? name : codec.type->name());
  const auto taken = [&] { return *table.by_tag.add(tag, &codec)->type != *codec.type; };
  if (name == nullptr) {
    while (taken()) ++tag;
  } else if (taken()) {
    table.clash = name;
  }
  tagged_codec& entry = table.by_type.emplace(*codec.type, tagged_codec{&codec, tag}).first->second;
  if (name != nullptr) entry.tag = tag;
  table.by_address.add(codec.type, &entry);
  return true;
}

result<> check_registered_elements() {
  if (the_registry().clash.empty()) return {};
  return error{errc::misuse,
               fmt::format("ODEON_MESSAGE gives two types the name \"{}\"", the_registry().clash)};
}

const tagged_codec* find_element(const std::type_info& type) noexcept {
  const registry& table = the_registry();
  if (const auto* const known = table.by_address.find(&type)) return *known;
  const auto found = table.by_type.find(type);
  return found != table.by_type.end() ? &found->second : nullptr;
}

const element_codec* find_element(std::uint64_t tag) noexcept {
  const registry& table = the_registry();
  const auto* const known = table.by_tag.find(tag);
  return known != nullptr ? *known : nullptr;
}

}  // namespace odeon::detail
