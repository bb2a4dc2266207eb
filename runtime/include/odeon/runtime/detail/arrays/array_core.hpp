#pragma once

#include <atomic>
#include <caf/actor_control_block.hpp>
#include <caf/mailbox_element.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/personas/future.hpp"
#include "odeon/runtime/array_index.hpp"
#include "odeon/runtime/detail/arrays/element_core.hpp"

namespace odeon::detail {

class array_table;
struct field;

/// An element that lives on this rank.
struct resident {
  std::int64_t number;
  element_core* element;
  caf::strong_actor_ptr keeps;
};

/// What an array knows of its elements' type.
struct element_kind {
  std::string state_name;
  /// Makes one that has had no turn.
  resident (*spawn)(caf::actor_system& system, element_seed seed);
  /// Decodes a state and drops it. Null if the state has no `inspect`.
  void (*try_state)(reader& in);
  std::function<caf::behavior(element_core&)> behave;
  /// Null likewise.
  std::vector<field> (*state_fields)() = nullptr;
};

/// A rank's messages to the elements of all arrays.
struct array_traffic {
  std::uint64_t sent;
  /// Sent to other ranks, less those that have arrived here. Only the sum over all ranks means
  /// much.
  std::int64_t on_their_way;
};

/// In place of an element's number.
inline constexpr std::int64_t every_element = -1;

/// One rank's part of an actor array. Any thread may call it, except where marked.
class array_core : public std::enable_shared_from_this<array_core> {
 public:
  array_core(array_table& table, std::uint64_t id, const array_shape& shape, placement_rule rule,
             element_kind kind);

  /// Collective. Every rank gets the same outcome.
  static void create(runtime& rt, const array_shape& shape, placement_rule rule, element_kind kind,
                     completion<std::shared_ptr<array_core>> done);

  [[nodiscard]] actor_rank& host() const noexcept;
  [[nodiscard]] array_table& table() const noexcept { return table_; }
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  [[nodiscard]] const array_shape& shape() const noexcept { return shape_; }
  [[nodiscard]] const element_kind& kind() const noexcept { return kind_; }

  /// Throws `errc::out_of_bounds`.
  [[nodiscard]] std::int64_t number_of(const array_index& at) const;
  /// "element (3, 1)".
  [[nodiscard]] std::string name_of(std::int64_t number) const;
  /// Throws unless elements can be saved.
  void check_inspectable() const;

  /// Sends now, or once elements have stopped moving. Throws if it is refused now. A caller that
  /// gives the message's `posted_bytes` gets a future of room. With 0 it is held back instead, as
  /// by a CAF `send`.
  future<> send(std::int64_t number, caf::mailbox_element_ptr message, std::size_t posted_bytes);
  /// Runs `work`, which sends, at a time when no element moves. It must not throw.
  void dispatch(callback work);
  void count_sent(bool has_arrived) noexcept;
  [[nodiscard]] array_traffic traffic() const noexcept;
  /// An element has got a message that is neither its own timer's nor a visit. The mailbox orders
  /// this after the `take_arrivals` that came before an earlier visit.
  void note_arrival() noexcept {
    if (!has_arrivals_.load(std::memory_order_relaxed)) has_arrivals_.store(true);
  }
  /// Whether one has since the last call.
  bool take_arrivals() noexcept { return has_arrivals_.exchange(false); }

  /// Visits every element of this rank, with its place among `numbers`. Gives the first failure,
  /// once all have ended. `work` runs on many threads.
  void visit_all(std::span<const std::int64_t> numbers,
                 std::function<void(element_core&, std::size_t place)> work, completion<void> done);
  /// This rank's elements, in order, and how often the job's elements have moved. That count is odd
  /// while they do.
  [[nodiscard]] std::pair<std::vector<std::int64_t>, std::uint64_t> census() const;
  /// Only that count.
  [[nodiscard]] std::uint64_t moves() const;

  /// The rest is only for the holder of the array table's lock, as in `dispatch`.
  /// Throws once the array is closed, or a rank is lost.
  void check_open() const;
  [[nodiscard]] int rank_of(std::int64_t number) const;
  /// One element or every one. Throws if that one is not here.
  [[nodiscard]] std::span<const resident> residents(std::int64_t number) const;

  /// Before the array table knows it: spawns this rank's elements. Returns a hash of where all are.
  std::uint64_t populate();

  /// These need that lock alone.
  void expect(std::int64_t number, packed_state state);
  void relocate(std::int64_t number, int rank);
  /// Lets go of those that have `left`, which are sorted. Takes in the expected, and gives them.
  std::vector<resident> settle(std::span<const std::int64_t> left);
  /// Gives its elements.
  std::vector<resident> close() noexcept;

  /// Set once all ranks have called `close`. Its elements then drop their own delayed messages.
  std::atomic<bool> is_closing{false};

 private:
  [[nodiscard]] int first_rank_of(std::int64_t number) const;
  /// Gives the link, or null for an element of this rank.
  peer_link* route(std::int64_t number, caf::mailbox_element_ptr message, bool may_refuse);
  future<> hold(std::int64_t number, caf::mailbox_element_ptr message, bool waits);

  array_table& table_;
  std::uint64_t id_;
  array_shape shape_;
  placement_rule rule_;
  element_kind kind_;
  bool is_closed_ = false;
  std::atomic<bool> has_arrivals_{false};
  /// Sorted.
  std::vector<resident> residents_;
  /// Every element of the job that is not where it started.
  std::unordered_map<std::int64_t, int> displaced_;
  std::vector<element_seed> expected_;
};

/// For a message that has arrived for an array: calls `work` as `dispatch` does, but at once. Fails
/// instead if the array has been closed or a rank is lost.
result<> with_array(runtime& rt, std::uint64_t id, const std::function<void(array_core&)>& work);

/// Tells `listener` if a rank is lost, for as long as the result is kept.
std::shared_ptr<void> watch_for_loss(actor_rank& host, std::function<void(const error&)> listener);

void start_migration(array_core& array, const array_index& at, int rank, completion<void> done);
void start_rebalancing(array_core& array, completion<std::int64_t> done);
void start_closing(std::shared_ptr<array_core> array, completion<void> done);

}  // namespace odeon::detail
