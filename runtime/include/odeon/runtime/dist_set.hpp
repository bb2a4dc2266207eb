#pragma once

#include <tsl/robin_set.h>

#include <functional>
#include <string>

#include "odeon/runtime/detail/containers/keyed_shard.hpp"

namespace odeon {
namespace detail {

template <class K, class Hash>
struct set_shard
    : keyed_shard<tsl::robin_set<K, spread_hash<Hash>, std::equal_to<K>, table_allocator<K>>> {
  using set_shard::keyed_shard::keyed_shard;
  using entry = K;
  using answer = bool;
  static constexpr const char* kind = "set";

  struct put {
    void operator()(set_shard& own, K key) const { own.entries.insert(std::move(key)); }
  };

  static std::string type() { return stable_name_of<K>(); }
  static future<> add(dist<set_shard>& whole, const K& next) {
    return write_along<put>(whole->route_to(next), whole, next);
  }

  [[nodiscard]] bool answer_for(const K& key) const { return this->entries.contains(key); }
  static decltype(auto) visit(auto position, auto& function) { return function(position.key()); }
};

}  // namespace detail

/// As `dist_map`, for keys with no values.
template <class K, class Hash = std::hash<K>>
class dist_set : public detail::keyed_container<detail::set_shard<K, Hash>> {
  static_assert(detail::refuse_views<K>());
  using shard_type = detail::set_shard<K, Hash>;

 public:
  explicit dist_set(runtime& rt) : dist_set{rt, rt.world()} {}
  dist_set(runtime& rt, const team& members) : dist_set::keyed_container{rt, members} {}

  template <class Key = K>
  future<> insert(Key&& key) const {
    return this->template write<typename shard_type::put>(std::forward<Key>(key));
  }

  /// Whether it has each key, in their order. It sees the caller's own earlier writes.
  [[nodiscard]] future<std::vector<bool>> contains(std::vector<K> keys) const {
    return this->look_up(std::move(keys));
  }

 protected:
  explicit dist_set(dist<shard_type>& whole) noexcept : dist_set::keyed_container{whole} {}
};

}  // namespace odeon
