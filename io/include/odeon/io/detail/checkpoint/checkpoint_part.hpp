#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "odeon/actors/detail/codec/field_list.hpp"
#include "odeon/runtime/actor_array.hpp"
#include "odeon/runtime/dist.hpp"

namespace odeon::io::detail {

/// An array, or else this rank's value of a `dist`.
struct checkpoint_part {
  std::string name;
  std::string type;
  /// Decodes a value and drops it.
  void (*try_value)(odeon::detail::reader& in);
  std::vector<odeon::detail::field> fields;
  std::optional<actor_array> array{};
  std::function<void(odeon::detail::writer&)> save{};
  std::function<void(odeon::detail::reader&)> load{};
};

template <class T>
checkpoint_part part_for(std::string name, dist<T>& whole) {
  using odeon::detail::reader;
  const std::shared_ptr<T> value = share_value_of(whole);
  return {.name = std::move(name),
          .type = odeon::detail::stable_name_of<T>(),
          .try_value = [](reader& in) { static_cast<void>(odeon::detail::decode<T>(in)); },
          .fields = odeon::detail::field_lister::fields_of<T>(),
          .save = [value](odeon::detail::writer& out) { odeon::detail::encode(out, *value); },
          .load = [value](reader& in) { odeon::detail::decode(in, *value); }};
}

}  // namespace odeon::io::detail
