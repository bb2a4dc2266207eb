#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "select/layout.hpp"
#include "select/selection.hpp"

namespace odeon::io::detail {

/// A read or a write of one dataset.
struct request {
  axes_view axes;
  std::byte* memory;
  element type;
};

/// One rank's reads or writes of one dataset, in program order. One that continues the last, in the
/// file and in memory, becomes part of it.
class request_list {
 public:
  /// It has at least one element.
  void add(const request& next);

  /// The requests so far lose those elements, which a later write takes another way.
  void supersede(axes_view later);
  /// Calls `visit(elements, how many requests lose them)` for each of those, the last first.
  void for_each_superseding(const auto& visit) const {
    for (std::size_t at = superseded_.size(); at-- > 0;)
      visit(axes_view{superseding_}.subspan(at * reach_.size(), reach_.size()), superseded_[at]);
  }

  [[nodiscard]] std::size_t size() const noexcept { return heads_.size(); }
  [[nodiscard]] bool empty() const noexcept { return heads_.empty(); }
  [[nodiscard]] request operator[](std::size_t index) const noexcept {
    return {axes_view{axes_}.subspan(index * reach_.size(), reach_.size()), heads_[index].memory,
            heads_[index].type};
  }

  /// The smallest shape that holds them all.
  [[nodiscard]] const dims& reach() const noexcept { return reach_; }
  [[nodiscard]] bool overlaps(axes_view other) const noexcept;

 private:
  struct head {
    std::byte* memory;
    element type;
  };

  bool merge(const request& next) noexcept;
  void extend_reach(axes_view more) noexcept;

  std::vector<head> heads_;
  std::vector<axis> axes_;
  dims reach_;
  std::vector<std::size_t> superseded_;
  std::vector<axis> superseding_;
};

}  // namespace odeon::io::detail
