#pragma once

// One rank's part of a map or a set, and how many keys are looked up in all parts.

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "odeon/fabric/detail/base/split_mix.hpp"
#include "odeon/personas/when_all.hpp"
#include "odeon/runtime/detail/containers/container_base.hpp"

namespace odeon::detail {

/// The high bits choose a key's rank, and the low bits its place in the table. `std::hash` leaves
/// an integer as it is.
template <class Hash>
struct spread_hash {
  [[gnu::always_inline]] std::size_t operator()(const auto& key) const {
    std::uint64_t state = Hash{}(key);
    return split_mix(state);
  }
};

/// A table doubles for as long as some key is thousands of slots from its place, which for equal
/// hashes is for ever. This refuses it the memory.
template <class T>
struct table_allocator {
  using value_type = T;

  explicit table_allocator(const std::function<std::size_t()>& entries) noexcept
      : count_entries{&entries} {}
  template <class Other>
  table_allocator(const table_allocator<Other>& other) noexcept
      : count_entries{other.count_entries} {}
  bool operator==(const table_allocator&) const noexcept = default;

  T* allocate(std::size_t slots) {
    // A sound table has up to four slots for each entry.
    if (slots > 8 * (*count_entries)() + 64)
      throw_misuse("thousands of a container's keys have the same hash");
    return std::allocator<T>{}.allocate(slots);
  }
  void deallocate(T* memory, std::size_t slots) noexcept {
    std::allocator<T>{}.deallocate(memory, slots);
  }

  const std::function<std::size_t()>* count_entries;
};

template <class Table>
struct keyed_shard {
  using key = typename Table::key_type;

  keyed_shard(runtime& rt, const team& members) : routes{rt, members} {}

  [[nodiscard]] shard_routes::route route_to(const key& wanted) const {
    return routes.to_hash(typename Table::hasher{}(wanted));
  }

  shard_routes routes;
  std::function<std::size_t()> count_entries = [this] { return entries.size(); };
  Table entries{typename Table::allocator_type{count_entries}};
};

template <class Shard>
struct erase_key {
  void operator()(Shard& own, const typename Shard::key& unwanted) const {
    own.entries.erase(unwanted);
  }
};

/// `Shard::answer_for(key)` gives what is known of a key that belongs to it.
template <class Shard>
class lookup {
  using key = typename Shard::key;

 public:
  using answers = std::vector<typename Shard::answer>;

  static task<answers> of(dist_ref<Shard> kept, std::vector<key> keys) {
    // Bounds a message, and the memory that the answers take on their way.
    constexpr std::size_t most_at_once = 16'384;
    dist<Shard>& whole = kept;
    answers found(keys.size());
    for (std::size_t first = 0; first < keys.size(); first += most_at_once) {
      std::map<int, question> by_rank;
      for (std::size_t place = first; place < std::min(keys.size(), first + most_at_once);
           ++place) {
        const shard_routes::route way = whole->route_to(keys[place]);
        question& next = by_rank[way.next];
        next.is_passed_on |= way.next != way.owner;
        next.places.push_back(place);
        next.keys.push_back(std::move(keys[place]));
      }
      std::vector<future<answers>> asked;
      asked.reserve(by_rank.size());
      runtime& rt = whole->routes.rt();
      for (auto& [rank, each] : by_rank)
        asked.push_back(each.is_passed_on ? rt.rpc(rank, ask_host{}, whole, std::move(each.keys))
                                          : rt.rpc(rank, ask_owner{}, whole, std::move(each.keys)));
      std::vector<answers> all = co_await when_all(std::move(asked));
      for (std::size_t index = 0; const auto& [rank, each] : by_rank)
        fill(found, each.places, all[index++]);
    }
    co_return found;
  }

 private:
  struct question {
    std::vector<key> keys;
    std::vector<std::size_t> places;
    bool is_passed_on = false;
  };

  struct ask_owner {
    answers operator()(const Shard& own, const std::vector<key>& keys) const {
      answers found;
      found.reserve(keys.size());
      for (const key& each : keys) found.push_back(own.answer_for(each));
      return found;
    }
  };

  struct ask_host {
    task<answers> operator()(dist<Shard>& whole, std::vector<key> keys) const {
      return of({whole, false}, std::move(keys));
    }
  };

  static void fill(answers& found, std::span<const std::size_t> places, answers& part) {
    if (part.size() != places.size()) reader::reject("a lookup has the wrong number of answers");
    for (std::size_t index = 0; index < places.size(); ++index)
      found[places[index]] = std::move(part[index]);
  }
};

/// `Shard::visit(position, function)` calls it with one entry. Writes may come while a future is
/// awaited, so it then goes by a copy of the keys.
template <class Shard, class F>
task<> visit_keyed(dist_ref<Shard> kept, F function) {
  Shard& own = kept;
  if constexpr (is_awaited<decltype(Shard::visit(own.entries.begin(), function))>()) {
    std::vector<typename Shard::key> keys;
    keys.reserve(own.entries.size());
    for (auto each = own.entries.begin(); each != own.entries.end(); ++each)
      keys.push_back(each.key());
    for (const typename Shard::key& each : keys) {
      const auto found = own.entries.find(each);
      if (found == own.entries.end()) continue;
      future<> room = Shard::visit(found, function);
      co_await std::move(room);
    }
  } else {
    for (auto each = own.entries.begin(); each != own.entries.end(); ++each)
      Shard::visit(each, function);
  }
  co_return;
}

/// What a map and a set share.
template <class Shard>
class keyed_container : public container_base<Shard> {
 public:
  using key_type = typename Shard::key;

  /// The rank of the job that has that key's entry.
  [[nodiscard]] int rank_of(const key_type& key) const {
    return this->whole()->route_to(key).owner;
  }

  template <class Key = key_type>
  future<> erase(Key&& key) const {
    return write<erase_key<Shard>>(std::forward<Key>(key));
  }

  /// Calls `function` with each entry that this rank has now, on the master persona. It may return
  /// a `future<>`, such as that of a write, which is awaited before the next entry.
  template <class F>
  future<> for_each(F&& function) const {
    refuse_miscompiled_temporaries<F>();
    this->whole()->routes.expect_master("for_each");
    return start(visit_keyed<Shard>({this->whole(), false}, std::forward<F>(function)));
  }

 protected:
  using container_base<Shard>::container_base;

  template <class Write, class Key, class... Args>
  [[gnu::always_inline]] future<> write(Key&& given, const Args&... args) const {
    refuse_miscompiled_temporaries<Key>();
    const key_type& key = std::forward<Key>(given);
    return write_along<Write>(this->whole()->route_to(key), this->whole(), key, args...);
  }

  [[nodiscard]] auto look_up(std::vector<key_type>&& keys) const {
    return start(lookup<Shard>::of({this->whole(), false}, std::move(keys)));
  }
};

}  // namespace odeon::detail
