// The types that CAF numbers itself, and the vectors of numbers, which need no declaration.

#include <array>
#include <caf/downstream_msg.hpp>
#include <caf/duration.hpp>
#include <caf/system_messages.hpp>
#include <caf/type_nr.hpp>
#include <caf/upstream_msg.hpp>
#include <map>
#include <set>

#include "odeon/actors/detail/type_registry.hpp"

namespace odeon::detail {
namespace {

/// Groups, node ids and configuration values mean nothing on another rank.
template <class T>
constexpr const element_codec* codec_if_portable() {
  if constexpr (std::same_as<T, caf::group> || std::same_as<T, caf::group_down_msg> ||
                std::same_as<T, caf::node_id> || std::same_as<T, caf::config_value>) {
    return nullptr;
  } else {
    return &codec_for<T>;
  }
}

template <class... Ts>
constexpr std::array<const element_codec*, caf::type_nrs> by_number(caf::detail::type_list<Ts...>) {
  return {nullptr, codec_if_portable<Ts>()...};
}

constexpr auto builtin_codecs = by_number(caf::sorted_builtin_types{});

/// Also for actors whose source files never include Odeon.
template <class... Numbers>
bool register_vectors() noexcept {
  return (register_element(codec_for<std::vector<Numbers>>, nullptr) && ...);
}

[[maybe_unused]] const bool vectors_registered =
    register_vectors<signed char, unsigned char, short, unsigned short, int, unsigned, long,
                     unsigned long, long long, unsigned long long, float, double>();

}  // namespace

const element_codec* find_builtin_element(std::uint16_t caf_number) noexcept {
  return caf_number < builtin_codecs.size() ? builtin_codecs[caf_number] : nullptr;
}

}  // namespace odeon::detail
