#include "odeon/actors/detail/staged_calls.hpp"

#include <memory>
#include <optional>
#include <vector>

#include "odeon/personas/detail/persona_core.hpp"

namespace odeon::detail {
namespace {

/// All of a persona's batches. It belongs to the persona's holder.
class batch_table final : public staging {
 public:
  batch_table(message_engine& net, executor& owner) : net_{net}, owner_{owner} {}
  batch_table(const batch_table&) = delete;
  batch_table& operator=(const batch_table&) = delete;
  ~batch_table() override { owner_.batches = {}; }

  call_batch& open(peer_link& link) {
    if (by_ordinal_.size() <= link.ordinal()) {
      by_ordinal_.resize(link.ordinal() + 1);
      owner_.batches = by_ordinal_;
    }
    call_batch*& batch = by_ordinal_[link.ordinal()];
    if (batch == nullptr) batch = all_.emplace_back(std::make_unique<call_batch>(net_, link)).get();
    if (!batch->is_listed) {
      batch->take_buffer();
      listed_.push_back(batch);
      batch->is_listed = true;
    }
    return *batch;
  }

  bool flush(bool all) override {
    return (listed_.size() != 1 || !listed_.front()->empty()) && flush_listed(all);
  }

 private:
  /// Past this many batches, the empty ones give their buffers back, so that memory does not grow
  /// with the job.
  static constexpr std::size_t most_kept = 8;

  [[gnu::noinline]] bool flush_listed(bool all) {
    std::optional<time_point> now;
    bool has_left = false;
    for (call_batch* each : listed_) {
      if (each->empty()) continue;
      if (!all && !now) now = net_.time().now();
      all || each->is_old(*now) ? each->submit() : void(has_left = true);
    }
    if (listed_.size() > most_kept) {
      std::erase_if(listed_, [](call_batch* each) {
        if (each->empty()) each->drop_buffer();
        return !(each->is_listed = !each->empty());
      });
    }
    return has_left;
  }

  message_engine& net_;
  executor& owner_;
  std::vector<std::unique_ptr<call_batch>> all_;
  std::vector<call_batch*> by_ordinal_;
  std::vector<call_batch*> listed_;
};

persona_core* sending_persona(const message_engine& net) {
  // Not `find_executor`, which would make a default persona.
  const context& thread = this_context();
  executor* const current =
      thread.called_back || thread.held.empty() ? thread.active : thread.held.back();
  const bool ours = current != nullptr && current->is_persona() && &current->engine() == net.engine;
  return ours ? static_cast<persona_core*>(current) : nullptr;
}

}  // namespace

call_batch* call_batch::open_anew(message_engine& net, peer_link& link) {
  persona_core* const persona = sending_persona(net);
  if (persona == nullptr || link.external() != nullptr) return nullptr;
  if (!persona->staged) persona->staged = std::make_unique<batch_table>(net, *persona);
  persona->wake();
  return &static_cast<batch_table&>(*persona->staged).open(link);
}

void submit_batch_for(message_engine& net, const peer_link& link) {
  const persona_core* const persona = link.external() == nullptr ? sending_persona(net) : nullptr;
  if (persona == nullptr || link.ordinal() >= persona->batches.size()) return;
  if (call_batch* const earlier = persona->batches[link.ordinal()]; earlier && !earlier->empty())
    earlier->submit();
}

void call_batch::take_buffer() {
  frame_ = net_.endpoint().buffers().take(sizeof(qos::frame_header));
}

std::byte* call_batch::begin_entry(std::uint32_t kind, std::span<const std::uint64_t> shared,
                                   std::size_t size) {
  const bool extends = run_kind_ == kind &&
                       std::ranges::equal(shared, std::span{run_shared_}.first(shared.size())) &&
                       run_size() + size <= link_.max_message();
  if (!extends) end_run();
  short_writer out{
      room_for(qos::record_header_size + shared.size() * short_writer::largest_size + size)};
  if (!extends) {
    run_kind_ = kind;
    run_start_ = frame_.size();
    out.next += qos::record_header_size;
    std::ranges::copy(shared, run_shared_.begin());
    for (const std::uint64_t each : shared) out.write_size(each);
    entry_size_ = size;
    first_entry_end_ = static_cast<std::size_t>(out.next - frame_.data()) + size;
  }
  next_ = out.next + size;
  return out.next;
}

void call_batch::submit(bool urgent) {
  end_run();
  age_.clear();
  link_.submit(frame_, urgent, std::exchange(further_entries_, 0));
  // The link keeps a large frame.
  frame_.size() != 0 ? frame_.resize(sizeof(qos::frame_header)) : take_buffer();
}

void call_batch::review_run(std::size_t entry_size) {
  // A producer that turns slow is noticed this many entries late.
  constexpr std::size_t most_unwatched = 128;
  const auto size = static_cast<std::size_t>(next_ - frame_.data());
  const bool was_unwatched = std::exchange(limit_, nullptr) != nullptr;
  if (age_.add(size, link_.bursts(), net_.time()) ||
      (was_unwatched && age_.is_overdue(net_.time().now())))
    return submit();
  if (!age_.is_long() || run_size() <= 4 * entry_size) return;
  const std::size_t allowance =
      std::min({run_size(), most_unwatched * entry_size, qos::full_batch_size - size,
                link_.max_message() - run_size()}) /
      entry_size * entry_size;
  next_ = room_for(allowance);
  limit_ = next_ + allowance;
}

}  // namespace odeon::detail
