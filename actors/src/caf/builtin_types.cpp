// The types that CAF numbers itself, and the vectors of numbers, which need no declaration.

#include <array>
#include <caf/config_value.hpp>
#include <caf/downstream_msg.hpp>
#include <caf/duration.hpp>
#include <caf/group.hpp>
#include <caf/system_messages.hpp>
#include <caf/type_nr.hpp>
#include <caf/upstream_msg.hpp>
#include <map>
#include <set>

#include "odeon/actors/detail/caf/type_registry.hpp"
#include "odeon/fabric/in_quotes.hpp"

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

template <class... Ts>
constexpr std::array<const std::type_info*, caf::type_nrs> types_of(caf::detail::type_list<Ts...>) {
  return {nullptr, &typeid(Ts)...};
}

/// Also for actors whose source files never include Odeon.
template <class... Numbers>
bool register_vectors() noexcept {
  return (register_element(codec_for<std::vector<Numbers>>, nullptr) && ...);
}

[[maybe_unused]] const bool vectors_registered =
    register_vectors<signed char, unsigned char, short, unsigned short, int, unsigned, long,
                     unsigned long, long long, unsigned long long, float, double>();

}  // namespace

std::string describe_types(const caf::type_erased_tuple& elements) {
  constexpr auto builtin_types = types_of(caf::sorted_builtin_types{});
  std::string list;
  for (std::size_t index = 0; index < elements.size(); ++index) {
    const auto [number, type] = elements.type(index);
    list += index == 0 ? "" : ", ";
    if (elements.match_element<caf::atom_value>(index)) {
      list += "atom " + fabric::in_quotes(to_string(elements.get_as<caf::atom_value>(index)));
    } else if (elements.match_element<std::string>(index)) {
      list += "std::string";
    } else {
      list += type_name(number != 0 ? *builtin_types[number] : *type);
    }
  }
  return "(" + list + ")";
}

const element_codec* find_builtin_element(std::uint16_t caf_number) noexcept {
  return caf_number < builtin_codecs.size() ? builtin_codecs[caf_number] : nullptr;
}

}  // namespace odeon::detail
