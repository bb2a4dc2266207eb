#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <optional>
#include <string>

#include "odeon/runtime/detail/containers/keyed_shard.hpp"

namespace odeon {

namespace detail {

template <class K, class V, class Hash>
struct map_shard : keyed_shard<tsl::robin_map<K, V, spread_hash<Hash>, std::equal_to<K>,
                                              table_allocator<std::pair<K, V>>>> {
  using map_shard::keyed_shard::keyed_shard;
  using entry = std::pair<K, V>;
  using answer = std::optional<V>;
  static constexpr const char* kind = "map";

  struct put {
    void operator()(map_shard& own, K key, V value) const {
      own.entries.insert_or_assign(std::move(key), std::move(value));
    }
  };

  static std::string type() { return stable_name_of<K>() + " to " + stable_name_of<V>(); }
  static future<> add(dist<map_shard>& whole, const entry& next) {
    return write_along<put>(whole->route_to(next.first), whole, next.first, next.second);
  }

  [[nodiscard]] answer answer_for(const K& key) const {
    const auto found = this->entries.find(key);
    return found != this->entries.end() ? answer{found->second} : std::nullopt;
  }
  static decltype(auto) visit(auto position, auto& function) {
    return function(position.key(), position.value());
  }
};

/// How an argument of `dist_map::update` is sent, and what its function is given for it.
template <class T>
struct update_argument {
  using sent = owned_t<T>;
  static sent&& give(sent& arrived) noexcept { return std::move(arrived); }
};

template <class T>
struct update_argument<dist<T>> {
  using sent = dist<T>;
  static typename argument<sent>::either give(sent& arrived) noexcept { return {arrived}; }
};

template <spread_container T>
struct update_argument<T> {
  struct local_face : T {
    explicit local_face(dist<typename T::shard>& whole) noexcept : T{whole} {}
  };
  /// It lives until the function returns.
  struct holder {
    operator T&() noexcept { return face; }
    local_face face;
  };

  using sent = dist<typename T::shard>;
  static holder give(sent& arrived) noexcept { return {local_face{arrived}}; }
};

template <class T>
const auto& sent_for(T& given) noexcept {
  if constexpr (spread_container<std::remove_const_t<T>>) {
    return shards_of(given);
  } else {
    return given;
  }
}

template <class Shard, class F, class... Args>
struct update_entry {
  using key = typename Shard::key;

  void operator()(Shard& own, key wanted,
                  arrival<typename update_argument<Args>::sent>... args) const {
    const auto position = own.entries.try_emplace(std::move(wanted)).first;
    call(position.key(), position.value(), update_argument<Args>::give(args)...);
  }

  template <class Value, class... Given>
  static void call(const key& found, Value& value, Given&&... args) {
    F function = remake<F>();
    const auto invoke = [&]() -> decltype(auto) {
      if constexpr (std::is_invocable_v<F&, Value&, Given...>) {
        return function(value, std::forward<Given>(args)...);
      } else {
        static_assert(std::is_invocable_v<F&, const key&, Value&, Given...>,
                      "the function of an update takes the value, or the key and the value, and "
                      "then the arguments");
        return function(found, value, std::forward<Given>(args)...);
      }
    };
    static_assert(std::is_void_v<decltype(invoke())>, "the function of an update returns nothing");
    invoke();
  }
};

}  // namespace detail

/// A hash map whose entries are spread over the ranks of a team by their keys. It is made and
/// destroyed as a `dist` is. Any thread may write to it, and each write is a `runtime::post`: it is
/// sent when it is called, keeps its order with the caller's others to that key, and gives a future
/// that waits only for room.
template <class K, class V, class Hash = std::hash<K>>
class dist_map : public detail::keyed_container<detail::map_shard<K, V, Hash>> {
  static_assert(detail::refuse_views<K, V>());
  using shard_type = detail::map_shard<K, V, Hash>;

 public:
  explicit dist_map(runtime& rt) : dist_map{rt, rt.world()} {}
  dist_map(runtime& rt, const team& members) : dist_map::keyed_container{rt, members} {}

  /// Replaces the value that the key has.
  template <class Key = K, class Value = V>
  future<> insert(Key&& key, Value&& value) const {
    detail::refuse_miscompiled_temporaries<Value>();
    const V& converted = std::forward<Value>(value);
    return this->template write<typename shard_type::put>(std::forward<Key>(key), converted);
  }

  /// Calls `function(value, args...)` or `function(key, value, args...)` on the key's rank. A new
  /// key starts with `V{}`. The function captures nothing. An argument that is a `dist` or a
  /// container, this one too, arrives as that rank's.
  template <class Key = K, class F, class... Args>
  future<> update(Key&& key, F, Args&&... args) const {
    detail::refuse_state<F>();
    detail::refuse_miscompiled_temporaries<Args...>();
    return this->template write<detail::update_entry<shard_type, F, std::remove_cvref_t<Args>...>>(
        std::forward<Key>(key), detail::sent_for(args)...);
  }

  template <auto Function, class Key = K, class... Args>
  future<> update(Key&& key, Args&&... args) const {
    return update(std::forward<Key>(key), detail::named_function<Function>{},
                  std::forward<Args>(args)...);
  }

  /// The value of each key, in their order. It sees the caller's own earlier writes.
  [[nodiscard]] future<std::vector<std::optional<V>>> find(std::vector<K> keys) const {
    return this->look_up(std::move(keys));
  }

 protected:
  explicit dist_map(dist<shard_type>& whole) noexcept : dist_map::keyed_container{whole} {}
};

}  // namespace odeon
