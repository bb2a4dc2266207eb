#pragma once

// Makes CAF's messages, with one clear error for a type that they refuse.

#include <caf/mailbox_element.hpp>
#include <caf/make_message.hpp>
#include <utility>

#include "odeon/actors/detail/caf/message_hooks.hpp"

namespace odeon::detail {

template <class Arg>
using message_element =
    typename caf::unbox_message_element<typename caf::detail::strip_and_convert<Arg>::type>::type;

template <class Arg>
concept fits_message = caf::is_serializable_or_whitelisted<message_element<Arg>>::value;

template <class Arg>
constexpr void refuse_element() {
  if constexpr (!fits_message<Arg>) {
    using element = message_element<Arg>;
    constexpr bool only_in_calls = instance_of<element, std::optional> ||
                                   instance_of<element, std::variant> ||
                                   instance_of<element, std::complex>;
    static_assert(!only_in_calls,
                  "a CAF message cannot hold std::optional, std::variant or std::complex, though a "
                  "call can: use caf::optional, caf::variant or a declared struct");
    if constexpr (!only_in_calls) refuse_type<element>();
  }
}

/// Clang names the user's line in a refusal only if each function on the way here returns `auto`.
template <class... Args>
auto compose_message(Args&&... args) {
  if constexpr ((fits_message<Args> && ...)) {
    return caf::make_message(std::forward<Args>(args)...);
  } else {
    (refuse_element<Args>(), ...);
    return caf::message{};
  }
}

/// A message that expects no answer.
template <class... Args>
auto compose_mail(caf::strong_actor_ptr sender, Args&&... args) {
  if constexpr ((fits_message<Args> && ...)) {
    return caf::make_mailbox_element(std::move(sender), caf::make_message_id(), {},
                                     std::forward<Args>(args)...);
  } else {
    (refuse_element<Args>(), ...);
    return caf::mailbox_element_ptr{};
  }
}

}  // namespace odeon::detail
