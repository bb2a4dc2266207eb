#include "collectives/span_collective.hpp"

#include <fmt/format.h>

#include "odeon/fabric/detail/base/split_mix.hpp"

namespace odeon::detail {

span_collective::span_collective(team_core& team, completion<void> done, const span_call& call)
    : collective{team, call.signature},
      element_size_{call.element_size},
      input_{call.input},
      output_{call.output},
      done_{std::move(done)},
      frames_{borrow_from_caller()} {
  sends_bytes = may_send_early = true;
}

[[gnu::cold]] void span_collective::note_failure() noexcept {
  status = team().failure_here();
}

[[gnu::cold]] void span_collective::refuse_size(std::string_view what, std::size_t size,
                                                std::size_t wanted) const {
  refuse(fmt::format("an {} of {} elements, instead of {},", what, size / element_size_,
                     wanted / element_size_));
}

block_table span_collective::cut(std::string_view what, std::size_t size,
                                 std::span<const std::size_t> counts) const {
  if (std::ssize(counts) != layout().size()) refuse(fmt::format("{} counts", counts.size()));
  std::size_t left = size / element_size_;
  for (const std::size_t count : counts) {
    if (count > left)
      refuse(fmt::format("counts beyond its {} of {} elements", what, size / element_size_));
    left -= count;
  }
  expect_size(what, size, size - left * element_size_);
  return {counts, element_size_};
}

void span_collective::agree_on(std::span<const std::size_t> counts) noexcept {
  for (const std::size_t count : counts) {
    std::uint64_t state = signature.count ^ count;
    signature.count = split_mix(state);
  }
}

std::byte* span_collective::scratch(std::size_t size) {
  return scratch_.emplace_front(team().net().endpoint().buffers().take(size)).data();
}

void span_collective::borrow(const std::byte* in_place) {
  const bool overlaps = input_.data() != in_place && overlap(input_, output_);
  const bool may_end_early = done_->may_end_early();
  if (overlaps || may_end_early) [[unlikely]] {
    std::byte* const copy = scratch(input_.size());
    copy_to(copy, input_);
    input_ = {copy, input_.size()};
  }
  if (may_end_early) [[unlikely]]
    real_output_ = std::exchange(output_, {scratch(output_.size()), output_.size()});
}

array_call span_collective::on_arrays() {
  const auto room = [this](std::size_t size) {
    try {
      return scratch(size);
    } catch (const std::bad_alloc&) {
      // The streams must all be added, to carry the failure. None of them touches this memory.
      note_failure();
      return const_cast<std::byte*>(input_.data());
    }
  };
  return {chunks(), layout(), input_, output_, room};
}

schedule& span_collective::moving_streams() {
  // As large as the last cache that a core reaches, on most processors.
  constexpr std::size_t beyond_the_cache = std::size_t{32} << 20;
  if (input_.size() + output_.size() >= beyond_the_cache) chunks().bypass_cache();
  return chunks();
}

void span_collective::finish() noexcept {
  if (!real_output_.empty() && status && done_->claim()) [[unlikely]]
    copy_to(real_output_.data(), output_);
  done_(std::move(status));
}

}  // namespace odeon::detail
