#pragma once

// Lets CAF's messages hold plain types, and registers each container or
// typed handle that a program puts in one.

#include <caf/deserializer.hpp>
#include <caf/detail/tuple_vals.hpp>
#include <caf/serializer.hpp>
#include <caf/stream.hpp>

#include "odeon/actors/detail/caf/type_registry.hpp"

namespace odeon::detail {

/// Whether a type is built only from numbers, strings, handles and declared types. Any other may be
/// meant for local messages, and then need not compile with the codec.
template <class T>
constexpr bool known_throughout() {
  if constexpr (declared<T> || number_like<T> || strong_handle<T> || weak_handle<T> ||
                std::same_as<T, bool> || std::same_as<T, caf::message> ||
                std::same_as<T, caf::error> || instance_of<T, caf::stream>) {
    return true;
  } else if constexpr (inspectable<T>) {
    return false;
  } else if constexpr (is_std_array<T> || container<T>) {
    return known_throughout<owned_t<typename T::value_type>>();
  } else if constexpr (tuple_like<T>) {
    return []<std::size_t... Index>(std::index_sequence<Index...>) {
      return (known_throughout<std::tuple_element_t<Index, T>>() && ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else {
    return false;
  }
}

/// A template cannot use `ODEON_MESSAGE`, so Odeon's own are registered as containers are.
template <class T>
concept registered_by_name = declared<T> && !requires { typename T::registered_on_use; };

template <class T>
inline const bool registered_element = register_element(codec_for<T>, nullptr);

}  // namespace odeon::detail

namespace caf {

template <odeon::detail::plain T>
error inspect(serializer& sink, T& value) {
  return sink.apply_raw(sizeof value, &value);
}

template <odeon::detail::plain T>
error inspect(deserializer& source, T& value) {
  return source.apply_raw(sizeof value, &value);
}

/// CAF instantiates this, found by its arguments, for every element of every message. Unlike a
/// specialisation, it may be declared after the code that sends the message.
template <std::size_t Index, std::size_t Last, class... Ts>
error tuple_inspect_delegate(std::tuple<Ts...>& elements, serializer& sink) {
  auto& element = std::get<std::min(Index, Last)>(elements);
  using type = std::remove_reference_t<decltype(element)>;
  if constexpr (type_nr<type>::value == 0 && !odeon::detail::registered_by_name<type> &&
                odeon::detail::known_throughout<type>())
    static_cast<void>(odeon::detail::registered_element<type>);
  return sink(element);
}

}  // namespace caf
