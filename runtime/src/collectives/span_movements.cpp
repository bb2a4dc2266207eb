#include <fmt/format.h>

#include "collectives/block_balance.hpp"
#include "collectives/span_collective.hpp"
#include "odeon/runtime/detail/collectives/parcels.hpp"

namespace odeon::detail {
namespace {

class span_broadcast final : public span_collective {
 public:
  span_broadcast(team_core& team, completion<void> done, const span_call& call)
      : span_collective{team, std::move(done), call} {
    prepare([&] {
      signature.count = output_.size() / element_size_;
      is_short_ = is_short(output_.size());
      is_root() ? void(output_ = {}) : void(input_ = {});
      borrow(nullptr);
    });
  }

  fabric::bytes payload(const step& at) override {
    if (!is_short_ || !plan::sends_from(at, signature.root)) return {};
    return is_root() ? input_ : output_;
  }
  void read(reader& in, const step& at) override {
    if (is_short_ && plan::receives_from(at, signature.root))
      copy_to(output_.data(), in.take(output_.size()));
  }
  void after_steps() override {
    if (!is_short_) add_broadcast(on_arrays(), signature.root);
  }

 private:
  bool is_short_ = false;
};

class span_allgather final : public span_collective {
 public:
  span_allgather(team_core& team, completion<void> done, const span_call& call)
      : span_collective{team, std::move(done), call}, blocks_{input_.size()} {
    prepare([&] {
      if (signature.kind == collective_kind::allgatherv_into) {
        blocks_ = cut("output", output_.size(), call.output_counts);
        agree_on(call.output_counts);
        expect_size("input", input_.size(), blocks_.of(layout().rank()).size);
      } else {
        signature.count = input_.size() / element_size_;
        expect_size("output", output_.size(), blocks_.start_of(layout().size()));
      }
      borrow(output_.data() + blocks_.start_of(layout().rank()));
      is_short_ = is_short(output_.size());
      if (is_short_) copy_to(output_.data() + blocks_.start_of(layout().rank()), input_);
    });
  }

  fabric::bytes payload(const step& at) override {
    return is_short_ ? memory_of(at.ours) : fabric::bytes{};
  }
  void read(reader& in, const step& at) override {
    if (is_short_) copy_to(memory_of(at.theirs).data(), in.take(memory_of(at.theirs).size()));
  }
  void after_steps() override {
    if (is_short_) return;
    moving_streams();
    add_allgather(on_arrays(), blocks_);
  }

 private:
  [[nodiscard]] std::span<std::byte> memory_of(rank_range ranks) const noexcept {
    const schedule::slice part = blocks_.of(ranks);
    return output_.subspan(part.at, part.size);
  }

  block_table blocks_;
  bool is_short_ = false;
};

/// Each rank has a block for each of its receivers. Short blocks are routed in the steps, and long
/// ones go straight to their ranks.
class span_exchange final : public span_collective {
 public:
  span_exchange(team_core& team, completion<void> done, const span_call& call)
      : span_collective{team, std::move(done), call}, parcels_{team} {
    prepare([&] {
      cut_blocks(call);
      const int rank = layout().rank();
      borrow(in_place());
      is_pair_ = layout().size() == 2 && !has_counts_;
      for (int other = 0; !is_pair_ && other < layout().size(); ++other) {
        const fabric::bytes block = block_for(other);
        if (has_counts_) {
          balance_.add_sent(rank, other, block.size());
          balance_.add_expected(other, rank, block_from(other).size());
        }
        if (other != rank && is_routed(block.size())) parcels_.add(other, block);
      }
      // Its own block must not be copied before the balance has found that it fits.
      may_send_early = !has_counts_ || block_for(rank).size() == block_from(rank).size();
    });
  }

  fabric::bytes payload(const step& at) override {
    if (is_pair_)
      return is_routed(block_for(at.peer).size()) ? block_for(at.peer) : fabric::bytes{};
    return parcels_.pass_on(at, has_counts_ ? balance_.payload() : fabric::bytes{});
  }

  void read(reader& in, const step& at) override {
    if (const std::span<std::byte> block = block_from(at.peer); is_pair_ && is_routed(block.size()))
      return copy_to(block.data(), in.take(block.size()));
    if (has_counts_) balance_.read(in, at, team());
    // A block of the wrong size is left to the balance, so that all ranks fail alike.
    parcels_.take(in, [this](int from, fabric::bytes block) {
      if (block.size() == block_from(from).size()) copy_to(block_from(from).data(), block);
    });
  }

  void after_steps() override {
    const int rank = layout().rank();
    const int size = layout().size();
    if (size == 1) balance_.check(team());
    bool has_streams = false;
    // Each starts with its own neighbour, so that no rank is everybody's first.
    for (int offset = 1; offset < size; ++offset) {
      const int other = rank + offset < size ? rank + offset : rank + offset - size;
      if (const fabric::bytes block = block_for(other); block.size() > parcels_.limit()) {
        chunks().send(other, 0, {0, block.size()}, block.data());
        has_streams = true;
      }
      if (const std::span<std::byte> block = block_from(other); block.size() > parcels_.limit()) {
        chunks().receive(other, 0, {0, block.size()}, {block.data()});
        has_streams = true;
      }
    }
    const fabric::bytes own = block_for(rank);
    has_streams ? moving_streams().copy_aside(own, block_from(rank).data())
                : copy_to(block_from(rank).data(), own);
  }

 private:
  [[nodiscard]] bool is_routed(std::size_t size) const noexcept {
    return size != 0 && size <= parcels_.limit();
  }

  void cut_blocks(const span_call& call) {
    using enum collective_kind;
    const collective_kind kind = signature.kind;
    const auto ranks = static_cast<std::size_t>(layout().size());
    gathers_ = kind == gather_into || kind == gatherv_into;
    scatters_ = kind == scatter_into || kind == scatterv_into;
    has_counts_ = kind == gatherv_into || kind == scatterv_into || kind == alltoallv_into;
    const bool cuts_input = !gathers_ && (!scatters_ || is_root());
    const bool cuts_output = !scatters_ && (!gathers_ || is_root());
    if (!cuts_input && scatters_) input_ = {};
    if (!cuts_output && gathers_) output_ = {};
    if (has_counts_) {
      if (cuts_input) sent_ = cut("input", input_.size(), call.input_counts);
      if (cuts_output) received_ = cut("output", output_.size(), call.output_counts);
      return;
    }
    const std::size_t size = gathers_    ? input_.size()
                             : scatters_ ? output_.size()
                                         : input_.size() / element_size_ / ranks * element_size_;
    signature.count = size / element_size_;
    if (kind == alltoall_into && input_.size() != ranks * size)
      refuse(fmt::format("an input of {} elements, which is no multiple of {},",
                         input_.size() / element_size_, ranks));
    if (cuts_input) expect_size("input", input_.size(), ranks * size);
    if (cuts_output) expect_size("output", output_.size(), ranks * size);
    if (cuts_input) sent_ = block_table{size};
    if (cuts_output) received_ = block_table{size};
  }

  /// Where the input starts if the root's own block is in place already.
  [[nodiscard]] const std::byte* in_place() const noexcept {
    const bool is_so = has_root(signature.kind) && is_root() &&
                       block_for(signature.root).data() == block_from(signature.root).data() &&
                       block_for(signature.root).size() == block_from(signature.root).size();
    return is_so ? input_.data() : nullptr;
  }

  [[nodiscard]] fabric::bytes block_for(int rank) const noexcept {
    if (gathers_) return rank == signature.root ? input_ : fabric::bytes{};
    return input_.subspan(sent_.of(rank).at, sent_.of(rank).size);
  }
  [[nodiscard]] std::span<std::byte> block_from(int rank) const noexcept {
    if (scatters_) return rank == signature.root ? output_ : std::span<std::byte>{};
    return output_.subspan(received_.of(rank).at, received_.of(rank).size);
  }

  bool gathers_ = false;
  bool scatters_ = false;
  bool has_counts_ = false;
  /// A step between two ranks that know its size carries a short block with no parcel around it.
  bool is_pair_ = false;
  block_table sent_;
  block_table received_;
  block_balance balance_;
  parcel_router parcels_;
};

}  // namespace

std::unique_ptr<collective> make_broadcast(team_core& team, completion<void> done,
                                           const span_call& call) {
  return std::make_unique<span_broadcast>(team, std::move(done), call);
}

std::unique_ptr<collective> make_allgather(team_core& team, completion<void> done,
                                           const span_call& call) {
  return std::make_unique<span_allgather>(team, std::move(done), call);
}

std::unique_ptr<collective> make_exchange(team_core& team, completion<void> done,
                                          const span_call& call) {
  return std::make_unique<span_exchange>(team, std::move(done), call);
}

}  // namespace odeon::detail
