#pragma once

#include <forward_list>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "collectives/algorithms.hpp"
#include "collectives/team_core.hpp"
#include "odeon/personas/detail/futures/completion.hpp"
#include "odeon/runtime/detail/collectives/span_call.hpp"

namespace odeon::detail {

/// A collective on the caller's memory. One that a deadline or a stop may end early works on copies
/// instead, since it goes on when the caller has its memory back.
class span_collective : public collective {
 public:
  void finish() noexcept override;

 protected:
  span_collective(team_core& team, completion<void> done, const span_call& call);

  /// Checks the arguments on the calling thread, and keeps what `work` throws for the failure.
  void prepare(const auto& work) noexcept {
    try {
      if (layout().size() != 0 && signature.root >= 0 && signature.root < layout().size()) work();
    } catch (...) {
      note_failure();
    }
  }

  [[nodiscard]] bool is_root() const noexcept { return layout().rank() == signature.root; }
  /// Whether an array of that many bytes travels in the steps.
  [[nodiscard]] bool is_short(std::size_t size) const noexcept { return team().fits_a_step(size); }

  /// Both refuse an argument that does not fit. `what` is "input" or "output".
  void expect_size(std::string_view what, std::size_t size, std::size_t wanted) const {
    if (size != wanted) [[unlikely]]
      refuse_size(what, size, wanted);
  }
  [[nodiscard]] block_table cut(std::string_view what, std::size_t size,
                                std::span<const std::size_t> counts) const;
  /// Puts those counts in the signature.
  void agree_on(std::span<const std::size_t> counts) noexcept;

  /// Takes over the memory, once its sizes are checked. An input that overlaps the output is
  /// copied, unless it starts at `in_place`.
  void borrow(const std::byte* in_place);
  [[nodiscard]] std::byte* scratch(std::size_t size);
  [[nodiscard]] array_call on_arrays();
  /// As `chunks`, for a collective that only moves its arrays.
  schedule& moving_streams();

  std::size_t element_size_;
  fabric::bytes input_;
  std::span<std::byte> output_;

 private:
  [[noreturn]] void refuse_size(std::string_view what, std::size_t size, std::size_t wanted) const;
  void note_failure() noexcept;

  completion<void> done_;
  /// From `borrow_from_caller`.
  std::shared_ptr<void> frames_;
  /// The caller's output, while `output_` stands in for it.
  std::span<std::byte> real_output_;
  std::forward_list<fabric::buffer, recycling_allocator<fabric::buffer>> scratch_;
};

/// As `std::ranges::copy`, which libstdc++ 12 makes a slow loop of. `to` may be where they are.
inline void copy_to(std::byte* to, fabric::bytes from) noexcept {
  if (from.size() == sizeof(double)) {
    std::memmove(to, from.data(), sizeof(double));
  } else if (!from.empty() && to != from.data()) {
    copy_memory(to, from.data(), from.size());
  }
}

inline bool overlap(fabric::bytes one, fabric::bytes other) noexcept {
  const std::less<> is_before;
  return !one.empty() && !other.empty() && is_before(one.data(), other.data() + other.size()) &&
         is_before(other.data(), one.data() + one.size());
}

// Each makes one rank's side of some kinds of `span_call`.

std::unique_ptr<collective> make_reduction(team_core& team, completion<void> done,
                                           span_call&& call);
std::unique_ptr<collective> make_scan(team_core& team, completion<void> done, span_call&& call);
std::unique_ptr<collective> make_broadcast(team_core& team, completion<void> done,
                                           const span_call& call);
std::unique_ptr<collective> make_allgather(team_core& team, completion<void> done,
                                           const span_call& call);
/// A gather, a scatter or an all-to-all.
std::unique_ptr<collective> make_exchange(team_core& team, completion<void> done,
                                          const span_call& call);

}  // namespace odeon::detail
