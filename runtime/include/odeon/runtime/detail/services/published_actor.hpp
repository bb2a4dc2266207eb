#pragma once

#include <caf/actor_cast.hpp>
#include <caf/typed_actor.hpp>
#include <string>
#include <utility>
#include <vector>

#include "odeon/actors/message.hpp"

namespace odeon::detail {

/// A typed handle's messages, in words that any program has for the same types. Any other handle
/// has none.
using actor_interface = std::vector<std::string>;
using published_actor = std::pair<caf::strong_actor_ptr, actor_interface>;

template <class T>
std::string name_in_interface() {
  if constexpr (caf::is_atom_constant<T>::value) {
    return "'" + to_string(T::get_value()) + "'";
  } else if constexpr (instance_of<T, caf::typed_actor>) {
    return "actor";
  } else if constexpr (caf::type_nr<T>::value != 0) {
    return caf::numbered_type_names[caf::type_nr<T>::value - 1];
  } else if constexpr (declared<T>) {
    return stable_name_of<T>();
  } else {
    return "other";
  }
}

template <template <class...> class List, class... Ts>
std::string list_in_interface(const List<Ts...>* /*types*/) {
  std::string text;
  ((text += (text.empty() ? "" : ", ") + name_in_interface<Ts>()), ...);
  return "(" + text + ")";
}

template <class In, class Out>
std::string signature_in_interface(const caf::typed_mpi<In, Out>* /*signature*/) {
  return list_in_interface(static_cast<In*>(nullptr)) + " -> " +
         list_in_interface(static_cast<Out*>(nullptr));
}

inline actor_interface interface_of(const void* /*handle*/) {
  return {};
}

template <class... Signatures>
actor_interface interface_of(const caf::typed_actor<Signatures...>* /*handle*/) {
  return {signature_in_interface(static_cast<Signatures*>(nullptr))...};
}

}  // namespace odeon::detail
