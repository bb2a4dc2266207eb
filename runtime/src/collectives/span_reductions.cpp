#include <fmt/format.h>

#include "collectives/span_collective.hpp"
#include "odeon/runtime/detail/collectives/prefix_steps.hpp"

namespace odeon::detail {
namespace {

/// An allreduce, a reduce or a reduce-scatter.
class span_reduction final : public span_collective {
 public:
  span_reduction(team_core& team, completion<void> done, span_call&& call)
      : span_collective{team, std::move(done), call}, operation_{std::move(call.operation)} {
    prepare([&] {
      const auto ranks = static_cast<std::size_t>(layout().size());
      if (signature.kind == collective_kind::reduce_scatterv_into) {
        blocks_ = cut("input", input_.size(), call.input_counts);
        agree_on(call.input_counts);
        expect_size("output", output_.size(), blocks_.of(layout().rank()).size);
      } else if (signature.kind == collective_kind::reduce_scatter_into) {
        blocks_ = block_table{output_.size()};
        signature.count = output_.size() / element_size_;
        if (input_.size() != ranks * output_.size())
          refuse(fmt::format("an input of {} elements, which is not {} times its output of {},",
                             input_.size() / element_size_, ranks, signature.count));
      } else {
        signature.count = input_.size() / element_size_;
        gets_result() ? expect_size("output", output_.size(), input_.size()) : void(output_ = {});
      }
      borrow(scatters() ? nullptr : output_.data());
      is_short_ = is_short(input_.size());
      may_send_early = !is_short_;
      sum_ = input_.data();
    });
  }

  fabric::bytes payload(const step& at) override {
    if (!is_short_ || (has_root(signature.kind) && !layout().sends_toward(at, signature.root)))
      return {};
    if (!scatters() || !is_last_exchange(at)) return {sum_, input_.size()};
    const schedule::slice theirs = blocks_.of(at.theirs);
    return {sum_ + theirs.at, theirs.size};
  }

  void read(reader& in, const step& at) override {
    if (!is_short_ || (has_root(signature.kind) && !layout().receives_toward(at, signature.root)))
      return;
    const schedule::slice part = scatters() && is_last_exchange(at)
                                     ? blocks_.of(at.ours)
                                     : schedule::slice{0, input_.size()};
    const fabric::bytes theirs = in.take(part.size);
    const std::byte* const ours = sum_ + part.at;
    const bool is_final = scatters() && layout().size() == 2;
    if (work_ == nullptr)
      work_ = is_final || (gets_result() && !scatters()) ? output_.data() : scratch(input_.size());
    std::byte* const to = is_final ? work_ : work_ + part.at;
    if (at.which == plan::way::from_parent) {
      copy_to(to, theirs);
    } else {
      const bool ours_first = at.ours.first < at.theirs.first;
      operation_(to, ours_first ? ours : theirs.data(), ours_first ? theirs.data() : ours,
                 part.size);
    }
    sum_ = is_final ? nullptr : work_;
  }

  void after_steps() override {
    if (is_short_) {
      if (sum_ != nullptr)
        copy_to(output_.data(),
                {sum_ + (scatters() ? blocks_.start_of(layout().rank()) : 0), output_.size()});
    } else if (scatters()) {
      add_reduce_scatter(on_arrays(), operation_, blocks_);
    } else if (has_root(signature.kind)) {
      add_reduce(on_arrays(), operation_, signature.root);
    } else {
      add_allreduce(on_arrays(), operation_);
    }
  }

 private:
  [[nodiscard]] bool scatters() const noexcept {
    return signature.kind == collective_kind::reduce_scatter_into ||
           signature.kind == collective_kind::reduce_scatterv_into;
  }
  [[nodiscard]] bool gets_result() const noexcept { return !has_root(signature.kind) || is_root(); }
  /// After it, each side needs only the blocks of its own ranks.
  [[nodiscard]] bool is_last_exchange(const step& at) const noexcept {
    return at.which == plan::way::exchange && at.ours.size() + at.theirs.size() == layout().size();
  }

  combiner operation_;
  block_table blocks_;
  bool is_short_ = false;
  /// For a short array: the partial result, or null once the output has its block.
  const std::byte* sum_ = nullptr;
  std::byte* work_ = nullptr;
};

class span_scan final : public span_collective {
 public:
  span_scan(team_core& team, completion<void> done, span_call&& call)
      : span_collective{team, std::move(done), call}, operation_{std::move(call.operation)} {
    prepare([&] {
      signature.count = input_.size() / element_size_;
      expect_size("output", output_.size(), input_.size());
      borrow(is_inclusive() ? output_.data() : nullptr);
      is_short_ = is_short(input_.size());
      may_send_early = !is_short_;
    });
  }

  fabric::bytes payload(const step& at) override {
    const std::optional<std::size_t> sent = is_short_ ? steps_.prepare(at, *this) : std::nullopt;
    return sent ? fabric::bytes{contents_of(*sent), input_.size()} : fabric::bytes{};
  }

  void read(reader& in, const step& at) override {
    if (!is_short_) return;
    // The step is absorbed at once, so that what it brought need not be copied.
    if (steps_.receives_in(at)) theirs_ = in.take(input_.size()).data();
    steps_.absorb(at, *this);
  }

  void after_steps() override {
    if (!is_short_) return add_scan(on_arrays(), operation_, is_inclusive());
    if (const std::optional<std::size_t> found = steps_.conclude(is_inclusive(), *this)) {
      copy_to(output_.data(), {contents_of(*found), output_.size()});
    } else {
      std::ranges::fill(output_, std::byte{});
    }
  }

  /// For `prefix_steps`.
  void copy(std::size_t to, std::size_t from) {
    copy_to(room_for(to), {contents_of(from), input_.size()});
  }
  void combine(std::size_t to, std::size_t left, std::size_t right) {
    const std::byte* const first = contents_of(left);
    const std::byte* const second = contents_of(right);
    operation_(room_for(to), first, second, input_.size());
  }

 private:
  [[nodiscard]] bool is_inclusive() const noexcept {
    return signature.kind == collective_kind::inclusive_scan_into;
  }

  /// Whether the output can be the register of the prefix.
  [[nodiscard]] bool holds_prefix() const noexcept { return output_.data() != input_.data(); }

  std::byte* room_for(std::size_t number) {
    if (number == prefix_steps::prefix && holds_prefix()) return output_.data();
    if (registers_ == nullptr)
      registers_ = scratch(prefix_steps::count_registers(layout()) * input_.size());
    std::byte* const room = registers_ + number * input_.size();
    if (number == prefix_steps::theirs) theirs_ = room;
    return room;
  }
  [[nodiscard]] const std::byte* contents_of(std::size_t number) const noexcept {
    if (number == prefix_steps::own) return input_.data();
    if (number == prefix_steps::prefix && holds_prefix()) return output_.data();
    return number == prefix_steps::theirs ? theirs_ : registers_ + number * input_.size();
  }

  combiner operation_;
  bool is_short_ = false;
  prefix_steps steps_{layout()};
  std::byte* registers_ = nullptr;
  const std::byte* theirs_ = nullptr;
};

}  // namespace

std::unique_ptr<collective> make_reduction(team_core& team, completion<void> done,
                                           span_call&& call) {
  return std::make_unique<span_reduction>(team, std::move(done), std::move(call));
}

std::unique_ptr<collective> make_scan(team_core& team, completion<void> done, span_call&& call) {
  return std::make_unique<span_scan>(team, std::move(done), std::move(call));
}

}  // namespace odeon::detail
