#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "collectives/block_balance.hpp"
#include "collectives/span_collective.hpp"
#include "collectives/team_table.hpp"

namespace odeon::detail {

/// One rank's side of a neighbour exchange. It never changes, so any thread may read it.
class neighborhood {
 public:
  struct block {
    int rank;
    /// Counts the blocks from one rank to another.
    std::uint32_t index;
    schedule::slice part;
  };

  /// A rank that hears nothing from a receiver of its blocks gets an empty one from it, so that it
  /// is never more than one exchange ahead.
  std::vector<block> sent;
  std::vector<block> received;
  /// Whether, in one array, a block that is sent would overlap one that is filled.
  bool overlaps = false;
  /// A team with the same members, which gives the exchanges a sequence of their own.
  std::shared_ptr<team_core> team;
};

namespace {

using block_list = std::vector<neighborhood::block>;

std::size_t end_of(const block_list& blocks) noexcept {
  std::size_t end = 0;
  for (const neighborhood::block& each : blocks) end = std::max(end, each.part.end());
  return end;
}

class neighborhood_setup final : public collective {
 public:
  neighborhood_setup(team_core& team, completion<std::shared_ptr<const neighborhood>> done,
                     const collective_signature& agreed, const neighbor_lists& lists)
      : collective{team, agreed},
        sent_(lists.sent.begin(), lists.sent.end()),
        received_(lists.received.begin(), lists.received.end()),
        element_size_{lists.element_size},
        id_{layout().rank() == 0 ? team.table().draw_id() : 0},
        done_{std::move(done)} {}

  void begin() override {
    const int rank = layout().rank();
    std::map<int, std::uint32_t> sent_to;
    std::map<int, std::uint32_t> received_from;
    made_->sent = number(sent_, sent_to);
    made_->received = number(received_, received_from);
    for (const auto& [to, index, part] : made_->sent) balance_.add_sent(rank, to, part.size, index);
    for (const auto& [from, index, part] : made_->received)
      balance_.add_expected(from, rank, part.size, index);
    for (const auto& [to, count] : sent_to)
      if (!received_from.contains(to)) made_->received.push_back({to, 0, {}});
    for (const auto& [from, count] : received_from)
      if (!sent_to.contains(from)) made_->sent.push_back({from, 0, {}});

    std::erase_if(received_, [](const neighbor_block& each) { return each.count == 0; });
    std::ranges::sort(received_, {}, &neighbor_block::offset);
    const auto collide = [](const neighbor_block& one, const neighbor_block& next) {
      return one.offset + one.count > next.offset;
    };
    if (const auto found = std::ranges::adjacent_find(received_, collide); found != received_.end())
      refuse(fmt::format("two blocks that both fill element {},", std::next(found)->offset));
    made_->overlaps = std::ranges::any_of(sent_, [this](const neighbor_block& each) {
      const auto next = std::ranges::partition_point(received_, [&](const neighbor_block& filled) {
        return filled.offset + filled.count <= each.offset;
      });
      return each.count != 0 && next != received_.end() && next->offset < each.offset + each.count;
    });
  }

  void write(writer& out, const step& /*at*/) override {
    out.write(balance_.payload().data(), balance_.payload().size());
    out.write_size(id_);
  }
  void read(reader& in, const step& at) override {
    balance_.read(in, at, team());
    id_ = std::max(id_, in.read_size());
  }

  void after_steps() override {
    balance_.check(team());
    team_members members = team().members();
    members.id = id_;
    made_->team = team().table().add(std::move(members), lane::calls, team().share_layout());
  }

  void finish() noexcept override {
    if (!status) return done_(status.error());
    done_(std::shared_ptr<const neighborhood>{std::move(made_)});
  }

 private:
  block_list number(const std::vector<neighbor_block>& blocks,
                    std::map<int, std::uint32_t>& counts) const {
    const std::size_t most = std::size_t{PTRDIFF_MAX} / element_size_;
    block_list numbered;
    for (const auto& [rank, offset, count] : blocks) {
      if (rank < 0 || rank >= layout().size()) refuse(fmt::format("the neighbour {}", rank));
      if (offset > most || count > most - offset)
        refuse(fmt::format("a block of {} elements at {}", count, offset));
      numbered.push_back({rank, counts[rank]++, {offset * element_size_, count * element_size_}});
    }
    return numbered;
  }

  std::vector<neighbor_block> sent_;
  std::vector<neighbor_block> received_;
  std::size_t element_size_;
  /// The first rank draws it.
  std::uint64_t id_;
  block_balance balance_;
  std::shared_ptr<neighborhood> made_ = std::make_shared<neighborhood>();
  completion<std::shared_ptr<const neighborhood>> done_;
};

/// It takes no steps. So its streams are laid out even if it has failed, to carry the failure.
class neighbor_round final : public collective {
 public:
  neighbor_round(std::shared_ptr<const neighborhood> pattern, completion<void> done,
                 const span_call& call)
      : collective{*pattern->team, call.signature},
        pattern_{std::move(pattern)},
        input_{call.input},
        output_{call.output},
        done_{std::move(done)} {
    next_step = layout().steps().size();
    try {
      check_end("input", input_.size(), end_of(pattern_->sent), call.element_size);
      check_end("output", output_.size(), end_of(pattern_->received), call.element_size);
      const bool is_one_array = input_.data() == output_.data();
      if (done_->may_end_early() || (is_one_array ? pattern_->overlaps : overlap(input_, output_)))
        copy_input();
      if (done_->may_end_early()) stand_in_for_output();
    } catch (...) {
      status = team().failure_here();
    }
  }

  void begin() override {
    chunks().isolate_failures();
    for (const auto& [from, index, part] : pattern_->received)
      if (from != layout().rank())
        chunks().receive(from, index, {0, part.size}, {output_.data() + part.at});
    for (const auto& [to, index, part] : pattern_->sent) {
      if (to != layout().rank()) {
        chunks().send(to, index, {0, part.size}, input_.data() + part.at);
        continue;
      }
      for (const neighborhood::block& own : pattern_->received)
        if (own.rank == to && own.index == index)
          copy_to(output_.data() + own.part.at, input_.subspan(part.at, part.size));
    }
  }

  void begin_failed() override {
    for (const auto& [to, index, part] : pattern_->sent)
      if (to != layout().rank()) chunks().send(to, index, {}, nullptr);
  }

  void finish() noexcept override {
    if (real_output_ != nullptr && status && done_->claim())
      for (const auto& [from, index, part] : pattern_->received)
        copy_to(real_output_ + part.at, output_.subspan(part.at, part.size));
    done_(std::move(status));
  }

 private:
  void check_end(const char* what, std::size_t size, std::size_t end,
                 std::size_t element_size) const {
    if (size < end)
      refuse(fmt::format("an {} of {} elements, with a block that ends at {},", what,
                         size / element_size, end / element_size));
  }

  /// Only the blocks are copied, so the pages between them are never touched.
  void copy_input() {
    input_copy_ = team().net().endpoint().buffers().take(end_of(pattern_->sent));
    for (const auto& [to, index, part] : pattern_->sent)
      copy_to(input_copy_.data() + part.at, input_.subspan(part.at, part.size));
    input_ = input_copy_.view();
  }

  void stand_in_for_output() {
    output_copy_ = team().net().endpoint().buffers().take(end_of(pattern_->received));
    real_output_ = std::exchange(output_, {output_copy_.data(), output_copy_.size()}).data();
  }

  std::shared_ptr<const neighborhood> pattern_;
  fabric::bytes input_;
  std::span<std::byte> output_;
  completion<void> done_;
  std::shared_ptr<void> frames_ = borrow_from_caller();
  fabric::buffer input_copy_;
  /// These two are for an exchange that a deadline or a stop may end early.
  fabric::buffer output_copy_;
  std::byte* real_output_ = nullptr;
};

}  // namespace

std::unique_ptr<collective> make_neighborhood_setup(
    team_core& team, completion<std::shared_ptr<const neighborhood>> done,
    const collective_signature& agreed, const neighbor_lists& lists) {
  return std::make_unique<neighborhood_setup>(team, std::move(done), agreed, lists);
}

void exchange_start::operator()(completion<void> done, bool) const {
  pattern->team->start(std::make_unique<neighbor_round>(pattern, std::move(done), call));
}

void exchange_start::abstain() const {
  auto round =
      std::make_unique<neighbor_round>(pattern, calling<void>([](const result<>&) {}), call);
  round->status = gave_up(pattern->team->net().rank());
  pattern->team->start(std::move(round));
}

operation_info exchange_start::about() const noexcept {
  return {&pattern->team->table().host().engine(), name_of(collective_kind::exchange)};
}

}  // namespace odeon::detail
