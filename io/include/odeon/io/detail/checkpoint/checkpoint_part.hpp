#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "odeon/actors/detail/codec/field_list.hpp"
#include "odeon/runtime/actor_array.hpp"
#include "odeon/runtime/detail/containers/container_base.hpp"
#include "odeon/runtime/dist.hpp"

namespace odeon::io::detail {

/// How a container is filled again, whatever the number of ranks was.
struct refill {
  const char* kind;
  /// Throws if the container is gone.
  std::function<void()> check;
  std::function<void()> clear;
  /// Decodes one entry, and sends it to its rank.
  std::function<future<>(odeon::detail::reader&)> add;
};

/// An array, a container, or else this rank's value of a `dist`.
struct checkpoint_part {
  std::string name;
  std::string type;
  /// Decodes a value and drops it.
  void (*try_value)(odeon::detail::reader& in);
  std::vector<odeon::detail::field> fields;
  std::optional<actor_array> array{};
  std::function<void(odeon::detail::writer&)> save{};
  std::function<void(odeon::detail::reader&)> load{};
  std::optional<refill> container{};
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

/// Its value is this rank's entries, encoded as a vector.
template <odeon::detail::spread_container Container>
checkpoint_part part_for(std::string name, const Container& whole) {
  namespace codec = odeon::detail;
  using shard = typename Container::shard;
  using entry = typename shard::entry;
  const std::shared_ptr<shard> own = share_value_of(shards_of(whole));
  const codec::dist_ref<shard> all{shards_of(whole), false};
  if (own->routes.members().size() != own->routes.rt().size())
    throw error{errc::invalid_argument, "a checkpoint takes only a container that every rank has"};
  const auto try_value = [](codec::reader& in) {
    for (std::size_t left = in.read_count(); left > 0; --left) {
      auto each = codec::blank<entry>();
      codec::decode_element(in, each);
    }
  };
  const auto save = [own](codec::writer& out) { codec::encode_range(out, own->entries); };
  const auto check = [all] { static_cast<void>(static_cast<shard&>(codec::dist_ref{all})); };
  const auto add = [all](codec::reader& in) {
    auto each = codec::blank<entry>();
    codec::decode_element(in, each);
    return shard::add(codec::dist_ref{all}, each);
  };
  return {.name = std::move(name),
          .type = shard::type(),
          .try_value = try_value,
          .fields = codec::field_lister::fields_of<entry>(),
          .save = save,
          .container = refill{shard::kind, check, [own] { own->entries.clear(); }, add}};
}

}  // namespace odeon::io::detail
