#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "odeon/personas/detail/futures/operation.hpp"
#include "odeon/runtime/detail/collectives/span_call.hpp"

namespace odeon {

/// Consecutive elements of an array that go to a member of a team, or come from one.
struct neighbor_block {
  int rank = 0;
  std::size_t offset = 0;
  std::size_t count = 0;
};

namespace detail {

class neighborhood;

struct neighbor_lists {
  std::span<const neighbor_block> sent;
  std::span<const neighbor_block> received;
  std::size_t element_size;
};

/// It reads the lists at once.
std::unique_ptr<collective> make_neighborhood_setup(
    team_core& team, completion<std::shared_ptr<const neighborhood>> done,
    const collective_signature& agreed, const neighbor_lists& lists);

struct exchange_start {
  template <class...>
  using value = void;

  void operator()(completion<void> done, bool) const;
  [[nodiscard]] operation_info about() const noexcept;
  /// The neighbours still count on this rank.
  void abandon(const auto&...) const { abstain(); }
  void abstain() const;

  const std::shared_ptr<const neighborhood>& pattern;
  const span_call& call;
};

}  // namespace detail

/// Blocks of elements that some ranks send each other again and again, such as a solver's halos.
/// This is a handle: any thread may copy or call it while its runtime lives.
template <class T>
class neighbor_exchange {
 public:
  /// It comes from `team::neighbors`.
  explicit neighbor_exchange(std::shared_ptr<const detail::neighborhood> pattern) noexcept
      : pattern_{std::move(pattern)} {}
  // A move copies too, so that no handle is ever null.
  neighbor_exchange(const neighbor_exchange&) noexcept = default;
  neighbor_exchange& operator=(const neighbor_exchange&) noexcept = default;

  /// Sends this rank's blocks of `input`, and fills its blocks of `output`. The two may be one
  /// array, if no block that is sent overlaps one that is filled. It borrows both until it
  /// completes, as a collective on spans does.
  ///
  /// The n-th call on one rank pairs with the n-th on its neighbours, and waits only for them. It
  /// has no place in the order of the team's collectives.
  template <class Input, class Output, class... Extra>
  auto exchange(Input&& input, Output&& output, Extra&&... extra) const {
    const auto call =
        detail::span_call::of(detail::collective_kind::exchange, std::forward<Input>(input),
                              std::forward<Output>(output));
    static_assert(std::is_same_v<std::ranges::range_value_t<Output>, T>,
                  "an exchange takes arrays of the type that `neighbors` was given");
    return detail::begin_operation(detail::exchange_start{pattern_, call},
                                   std::forward<Extra>(extra)...);
  }

 private:
  std::shared_ptr<const detail::neighborhood> pattern_;
};

}  // namespace odeon
