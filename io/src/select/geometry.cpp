#include "select/geometry.hpp"

#include <algorithm>

#include "odeon/fabric/error.hpp"

namespace odeon::io::detail {

void clip(const stripe& whole, const interval& within, const stripe_visitor& visit) {
  if (whole.offset >= within.begin && whole.end() <= within.end) return visit(whole);
  if (whole.end() <= within.begin || whole.offset >= within.end) return;
  const auto visit_run = [&](std::uint64_t run) {
    const std::uint64_t start = whole.offset + run * whole.stride;
    const std::uint64_t begin = std::max(start, within.begin);
    const std::uint64_t end = std::min(start + whole.length, within.end);
    if (begin < end) visit({begin, whole.memory + run * whole.step + (begin - start), end - begin});
  };
  if (whole.count == 1) return visit_run(0);
  const std::uint64_t first = (std::max(within.begin, whole.offset) - whole.offset) / whole.stride;
  const std::uint64_t last =
      std::min(whole.count - 1, (within.end - 1 - whole.offset) / whole.stride);
  visit_run(first);
  if (last > first + 1)
    visit({whole.offset + (first + 1) * whole.stride, whole.memory + (first + 1) * whole.step,
           whole.length, last - first - 1, whole.stride, whole.step});
  if (last > first) visit_run(last);
}

geometry::geometry(const layout& facts, const dims& shape, std::uint64_t window,
                   std::uint64_t alignment) {
  for (std::size_t at = shape.size(); at-- > 0; chunk_size_ *= facts.chunk[at])
    scales_[at] = {facts.chunk[at], chunk_size_, 0};
  size_ = chunk_size_;
  for (std::size_t at = shape.size(); at-- > 0;) {
    scales_[at].leap = size_;
    size_ = capped_product(size_, divide_up(shape[at], facts.chunk[at]));
  }
  if (size_ > most_elements) throw error{errc::too_large, "it would have more than 2^58 elements"};

  const std::size_t element_size = facts.element_size();
  window_size_ = window / element_size;
  if (!facts.is_chunked) {
    skew_ = facts.address % alignment / element_size;
  } else if (chunk_size_ <= window_size_ || facts.way != access::plain) {
    window_size_ = std::max<std::uint64_t>(window_size_ / chunk_size_, 1) * chunk_size_;
  }
}

class geometry::walker {
 public:
  walker(const geometry& grid, axes_view selected, const interval& within,
         const stripe_visitor& visit) noexcept
      : scales_{grid.scales_}, axes_{selected}, within_{within}, visit_{visit} {}

  /// Among the chunks that agree before axis `at`, the first of which starts at `base`.
  void find_chunks(std::size_t at, std::uint64_t base) {
    if (at == axes_.size()) return enter_chunk(base);
    const axis& along = axes_[at];
    const scale& measure = scales_[at];
    const std::uint64_t skipped = (std::max(within_.begin, base) - base) / measure.leap;
    for (std::uint64_t index = along.count_before(skipped * measure.chunk); index < along.count;) {
      const std::uint64_t chunk = along.position(index) / measure.chunk;
      if (base + chunk * measure.leap >= within_.end) return;
      cuts_[at] = {chunk * measure.chunk, index, along.count_before((chunk + 1) * measure.chunk)};
      index = cuts_[at].end;
      find_chunks(at + 1, base + chunk * measure.leap);
    }
  }

 private:
  /// Along one axis: where the chunk starts, and the indexes of the positions inside it.
  struct cut {
    std::uint64_t origin;
    std::uint64_t begin;
    std::uint64_t end;
  };

  [[nodiscard]] std::uint64_t offset_of(std::size_t at, std::uint64_t index) const noexcept {
    return (axes_[at].position(index) - cuts_[at].origin) * scales_[at].pitch;
  }

  /// The last axes make up one run, as far as their elements touch in the file and in memory.
  void enter_chunk(std::uint64_t base) {
    run_ = {0, 0, 1};
    for (outer_axes_ = axes_.size(); outer_axes_ > 0; --outer_axes_) {
      const std::size_t at = outer_axes_ - 1;
      const std::uint64_t count = cuts_[at].end - cuts_[at].begin;
      if (count != 1 && !(axes_[at].stride == 1 && is_dense(at))) break;
      run_.offset += offset_of(at, cuts_[at].begin);
      run_.memory += cuts_[at].begin * axes_[at].step;
      run_.length *= count;
    }
    if (outer_axes_ == 0)
      return clip({base + run_.offset, run_.memory, run_.length}, within_, visit_);
    descend(0, base, 0);
  }

  [[nodiscard]] bool is_dense(std::size_t at) const noexcept {
    return run_.length == scales_[at].pitch && run_.length == axes_[at].step;
  }

  void descend(std::size_t at, std::uint64_t base, std::uint64_t memory) {
    if (base >= within_.end) return;
    const std::uint64_t pitch = scales_[at].pitch;
    const auto index_of = [&](std::uint64_t positions) {
      return axes_[at].count_before(cuts_[at].origin + std::min(positions, scales_[at].chunk));
    };
    const std::uint64_t begin = index_of((std::max(within_.begin, base) - base) / pitch);
    const std::uint64_t end = index_of(divide_up(within_.end - base, pitch));
    if (at + 1 == outer_axes_) return repeat_run(at, begin, end, base, memory);
    for (std::uint64_t index = begin; index < end; ++index)
      descend(at + 1, base + offset_of(at, index), memory + index * axes_[at].step);
  }

  void repeat_run(std::size_t at, std::uint64_t begin, std::uint64_t end, std::uint64_t base,
                  std::uint64_t memory) const {
    const axis& along = axes_[at];
    const std::uint64_t pitch = scales_[at].pitch;
    while (begin < end) {
      stripe next{base + run_.offset + offset_of(at, begin),
                  memory + run_.memory + begin * along.step,
                  run_.length,
                  end - begin,
                  along.stride * pitch,
                  along.step};
      std::uint64_t taken = end - begin;
      if (along.block != 1) {
        const std::uint64_t in_block = std::min(taken, along.block - begin % along.block);
        if (is_dense(at)) {
          next.length *= in_block;
          next.count = in_block == along.block ? taken / in_block : 1;
          next.step *= in_block;
          taken = next.count * in_block;
        } else {
          next.count = taken = in_block;
          next.stride = pitch;
        }
      }
      clip(next, within_, visit_);
      begin += taken;
    }
  }

  const std::array<scale, extents::max_axes>& scales_;
  axes_view axes_;
  interval within_;
  const stripe_visitor& visit_;
  std::array<cut, extents::max_axes> cuts_;
  /// Within the chunk that has been entered: the run, and the axes that repeat it.
  stripe run_{};
  std::size_t outer_axes_ = 0;
};

void geometry::walk(axes_view selected, const interval& within, const stripe_visitor& visit) const {
  walker{*this, selected, within, visit}.find_chunks(0, 0);
}

}  // namespace odeon::io::detail
