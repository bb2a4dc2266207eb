#include "odeon/actors/detail/scheduler/staged_calls.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <optional>
#include <vector>

#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {
namespace {

/// All of a persona's batches. It belongs to the persona's holder.
class batch_table final : public staging {
 public:
  batch_table(message_engine& net, executor& owner) : net_{net}, owner_{owner} {}
  batch_table(const batch_table&) = delete;
  batch_table& operator=(const batch_table&) = delete;
  ~batch_table() override { owner_.batches = {}; }

  staged_calls& open(peer_link& link) {
    const auto rank = static_cast<std::size_t>(link.rank());
    if (rank >= by_rank_.size()) {
      // It doubles, as a vector does, but never past the size of the job.
      const auto ranks = static_cast<std::size_t>(net_.settings().size);
      by_rank_.reserve(std::min(std::bit_ceil(rank + 1), ranks));
      by_rank_.resize(rank + 1);
      owner_.batches = by_rank_;
    }
    staged_calls*& batch = by_rank_[rank];
    if (batch == nullptr)
      batch = all_.emplace_back(std::make_unique<staged_calls>(net_, link)).get();
    if (!batch->is_listed) {
      batch->take_buffer();
      listed_.push_back(batch);
      batch->is_listed = true;
    }
    return *batch;
  }

  bool flush(bool all) override {
    if (listed_.size() != 1 || !listed_.front()->empty()) return flush_listed(all);
    listed_.front()->settle();
    return false;
  }

 private:
  /// Past this many batches, the empty ones give their buffers back, so that memory does not grow
  /// with the job.
  static constexpr std::size_t most_kept = 8;

  [[gnu::noinline]] bool flush_listed(bool all) {
    std::optional<time_point> now;
    bool has_left = false;
    for (staged_calls* each : listed_) {
      if (!each->empty()) {
        if (!all && !now) now = net_.time().now();
        all || each->is_old(*now) ? each->submit() : void(has_left = true);
      }
      each->settle();
    }
    if (listed_.size() > most_kept) {
      std::erase_if(listed_, [](staged_calls* each) {
        if (each->empty()) each->drop_buffer();
        return !(each->is_listed = !each->empty());
      });
    }
    return has_left;
  }

  message_engine& net_;
  executor& owner_;
  std::vector<std::unique_ptr<staged_calls>> all_;
  std::vector<staged_calls*> by_rank_;
  std::vector<staged_calls*> listed_;
};

persona_core* sending_persona(const message_engine& net) {
  // Not `find_executor`, which would make a default persona.
  const context& thread = this_context();
  executor* const current =
      thread.called_back || thread.held.empty() ? thread.active : thread.held.back();
  const bool ours = current != nullptr && current->is_persona() && current->engine().links == &net;
  return ours ? static_cast<persona_core*>(current) : nullptr;
}

}  // namespace

staged_calls* staged_calls::open_anew(message_engine& net, peer_link& link) {
  persona_core* const persona = sending_persona(net);
  if (persona == nullptr || link.external() != nullptr) return nullptr;
  if (!persona->staged) persona->staged = std::make_unique<batch_table>(net, *persona);
  persona->wake();
  return &static_cast<batch_table&>(*persona->staged).open(link);
}

staged_calls* staged_calls::sending_personas(const message_engine& net, int rank) noexcept {
  return batch_of(sending_persona(net), rank);
}

void submit_batch_for(message_engine& net, const peer_link& link) {
  if (link.external() != nullptr) return;
  staged_calls* const earlier = staged_calls::find_held(net, link.rank());
  if (earlier != nullptr && !earlier->empty()) earlier->submit();
}

}  // namespace odeon::detail
