#include "odeon/actors/detail/codec/container_type.hpp"

#include <map>

namespace odeon::detail {
namespace {

/// By tag. Two types may share one, so whoever takes a container checks its identity.
std::map<std::uint64_t, const container_type*>& known_containers() {
  static std::map<std::uint64_t, const container_type*> filled_before_main;
  return filled_before_main;
}

}  // namespace

bool register_container(const container_type& type) noexcept {
  return known_containers().emplace(type.identity.hash_code(), &type).second;
}

std::span<std::byte> make_room(attachment& expected, std::size_t size) {
  const auto found = known_containers().find(expected.container_tag);
  const container_type& type = found != known_containers().end()
                                   ? *found->second
                                   : container_of<std::vector<std::byte>>::type;
  std::byte* elements = nullptr;
  expected.owner = {type.make(size, elements), type.destroy};
  expected.container = &type.identity;
  expected.elements = {elements, size};
  return {elements, size};
}

}  // namespace odeon::detail
