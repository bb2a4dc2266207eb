#pragma once

// What the containers share. Each is a `dist` of shards, and each write is a post to one of them.

#include <memory>
#include <type_traits>
#include <utility>

#include "odeon/runtime/detail/containers/routes.hpp"

namespace odeon::detail {

/// A `Shard` has `routes`, and its `entries` in a standard container.
template <class Shard>
class container_base {
 public:
  using shard = Shard;

  container_base(const container_base&) = delete;
  container_base& operator=(const container_base&) = delete;

  /// How many entries this rank has. On the master persona.
  [[nodiscard]] std::size_t local_size() const {
    whole_->routes.expect_master("local_size");
    return whole_->entries.size();
  }

  /// Collective: how many entries all ranks have. It does not wait for writes: `quiesce` does.
  template <class... Extra>
  auto size(Extra&&... extra) const {
    return whole_->routes.members().allreduce(local_size(), ops::sum,
                                              std::forward<Extra>(extra)...);
  }

 protected:
  container_base(runtime& rt, const team& members)
      : owned_{std::make_unique<dist<Shard>>(members, std::in_place, rt, members)},
        whole_{*owned_} {}
  explicit container_base(dist<Shard>& whole) noexcept : whole_{whole} {}
  ~container_base() = default;

  [[nodiscard]] dist<Shard>& whole() const noexcept { return whole_; }

 private:
  friend dist<Shard>& shards_of(const container_base& given) noexcept { return given.whole_; }

  /// Null in the one that a function is given.
  std::unique_ptr<dist<Shard>> owned_;
  dist<Shard>& whole_;
};

template <class T>
concept spread_container = std::derived_from<T, container_base<typename T::shard>>;

/// A view would outlive the message that it came in.
template <class... Ts>
constexpr bool refuse_views() noexcept {
  static_assert((std::same_as<Ts, owned_t<Ts>> && ...),
                "a container owns its entries: give it std::string or std::vector, and no view");
  return true;
}

/// The parameter that takes what is sent as a `T`.
template <class T>
using arrival = std::conditional_t<is_dist<T>, T&, T&&>;

template <class Write, class Shard, class... Ts>
struct pass_on {
  void operator()(dist<Shard>& whole, int owner, arrival<Ts>... args) const {
    // `shard_routes::pace` holds the sender back.
    static_cast<void>(
        post_call<Write>(whole->routes.host(), owner, whole, static_cast<arrival<Ts>>(args)...));
  }
};

template <class T>
std::size_t estimate_sent(const T& value) {
  if constexpr (is_dist<T>) {
    return sizeof(std::uint64_t);
  } else {
    return estimate_memory(value);
  }
}

/// Calls `Write{}(shard, args...)` at the end of a route.
template <class Write, class Shard, class... Args>
[[gnu::always_inline]] inline future<> write_along(shard_routes::route way, dist<Shard>& whole,
                                                   const Args&... args) {
  actor_rank& host = whole->routes.host();
  if (way.next == way.owner) [[likely]]
    return post_call<Write>(host, way.owner, whole, args...);
  future<> room =
      post_call<pass_on<Write, Shard, owned_t<Args>...>>(host, way.next, whole, way.owner, args...);
  return whole->routes.pace(way, (estimate_sent(args) + ...), std::move(room));
}

/// Whether a function that `for_each` calls gives a future to wait for.
template <class Returned>
constexpr bool is_awaited() noexcept {
  static_assert(std::is_void_v<Returned> || std::same_as<Returned, future<>>,
                "for_each takes a plain function that returns nothing, or a future<>");
  return !std::is_void_v<Returned>;
}

}  // namespace odeon::detail
