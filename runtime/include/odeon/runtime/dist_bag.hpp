#pragma once

#include <atomic>
#include <deque>
#include <string>

#include "odeon/runtime/detail/containers/container_base.hpp"

namespace odeon {
namespace detail {

template <class T>
struct bag_shard {
  using entry = T;
  static constexpr const char* kind = "bag";

  struct put {
    void operator()(bag_shard& own, T item) const { own.entries.push_back(std::move(item)); }
  };

  bag_shard(runtime& rt, const team& members)
      : routes{rt, members}, turn{static_cast<std::uint64_t>(members.rank())} {}

  static std::string type() { return stable_name_of<T>(); }
  static future<> add(dist<bag_shard>& whole, const T& item) {
    const std::uint64_t next = whole->turn.fetch_add(1, std::memory_order_relaxed);
    return write_along<put>(whole->routes.to_turn(next), whole, item);
  }

  shard_routes routes;
  std::deque<T> entries;
  std::atomic<std::uint64_t> turn;
};

template <class T, class F>
task<> visit_bag(dist_ref<bag_shard<T>> kept, F function) {
  std::deque<T>& items = static_cast<bag_shard<T>&>(kept).entries;
  // Items may come while a future is awaited, or go in a restore.
  const std::size_t count = items.size();
  for (std::size_t index = 0; index < std::min(count, items.size()); ++index) {
    if constexpr (is_awaited<std::invoke_result_t<F&, T&>>()) {
      future<> room = function(items[index]);
      co_await std::move(room);
    } else {
      function(items[index]);
    }
  }
  co_return;
}

}  // namespace detail

/// Items in no order, which each rank deals to all ranks in turn. It is made and written as a
/// `dist_map` is.
template <class T>
class dist_bag : public detail::container_base<detail::bag_shard<T>> {
  static_assert(detail::refuse_views<T>());
  using shard_type = detail::bag_shard<T>;

 public:
  explicit dist_bag(runtime& rt) : dist_bag{rt, rt.world()} {}
  dist_bag(runtime& rt, const team& members) : dist_bag::container_base{rt, members} {}

  template <class Item = T>
  future<> insert(Item&& item) const {
    detail::refuse_miscompiled_temporaries<Item>();
    return shard_type::add(this->whole(), std::forward<Item>(item));
  }

  /// As `dist_map::for_each`, with each item.
  template <class F>
  future<> for_each(F&& function) const {
    detail::refuse_miscompiled_temporaries<F>();
    this->whole()->routes.expect_master("for_each");
    return start(detail::visit_bag<T>({this->whole(), false}, std::forward<F>(function)));
  }

 protected:
  explicit dist_bag(dist<shard_type>& whole) noexcept : dist_bag::container_base{whole} {}
};

}  // namespace odeon
