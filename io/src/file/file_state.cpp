#include "file/file_state.hpp"

#include <algorithm>

#include "odeon/fabric/in_quotes.hpp"

namespace odeon::io::detail {
namespace {

void refuse_if_too_large(const dataset& target, axes_view selected) {
  const auto fits = [](const axis& along, std::uint64_t length) { return along.end() <= length; };
  if (std::ranges::equal(selected, target.shape, fits)) return;
  std::uint64_t padded = volume_of(target.facts.chunk);
  for (std::size_t at = 0; at < selected.size(); ++at)
    padded = capped_product(
        padded, divide_up(std::max(target.shape[at], selected[at].end()), target.facts.chunk[at]));
  if (padded > most_elements) throw error{errc::too_large, "it would have more than 2^58 elements"};
}

}  // namespace

std::string file_state::describe(const char* operation) const {
  return fmt::format("{} on {}", operation, fabric::in_quotes(who_.path.native()));
}

error file_state::failure_of(const char* operation, const error& cause) const {
  return {cause.code(),
          fmt::format("{}: {}", describe(operation), without_inner_calls(cause).what())};
}

std::shared_ptr<landing> file_state::queue(const std::shared_ptr<dataset>& target, verb what,
                                           const selection& chosen, const operand& data,
                                           bool leads) {
  const bool is_read = what == verb::read || what == verb::read_now;
  if (!is_read && !who_.is_writable)
    throw error{errc::misuse, "the file was opened to read, and not to append"};
  const std::lock_guard guard{lock_};
  if (is_closing_) throw ending_.value_or(file_is_closed());
  if (chosen.elements() == 0) return std::make_shared<landing>(result<>{});
  refuse_if_too_large(*target, chosen.axes());
  if (what == verb::read_now) return nullptr;

  // Even an empty batch tells the other ranks how far `write_now` has extended the dataset.
  if (!target->pending) {
    pending_.push_back(target);
    target->pending = std::make_shared<batch>();
  }
  batch& next = *target->pending;
  if (what == verb::write) {
    next.add_write(chosen, data);
  } else if (what == verb::write_same) {
    next.add_same(chosen, data, leads);
  } else if (what == verb::read) {
    next.add_read(chosen, data);
  } else {
    next.overtake(chosen, data);
    return nullptr;
  }
  return is_read ? next.read : next.written;
}

void file_state::note_refusal(const error& cause) {
  const std::lock_guard guard{lock_};
  if (!refusal_) refusal_ = fault_of(cause, false);
}

std::shared_ptr<landing> file_state::refuse(const char* operation, const error& cause) {
  note_refusal(cause);
  const error failure = failure_of(operation, cause);
  auto outcome = std::make_shared<landing>(failure);
  const std::lock_guard guard{lock_};
  while (!unheard_.empty() && unheard_.back().first->is_heard()) unheard_.pop_back();
  // One whose ticket is gone will never be heard, and one such is enough.
  if (unheard_.empty() || unheard_.back().first.use_count() > 1)
    unheard_.emplace_back(outcome, failure);
  if (const auto closers = who_.closers.lock(); closers && !reporter_)
    reporter_ = closers->add([file = shared_from_this()] { return report_unheard(file); });
  return outcome;
}

task<> file_state::report_unheard(std::shared_ptr<file_state> file) {
  const std::lock_guard guard{file->lock_};
  file->reporter_.reset();
  for (const auto& [outcome, failure] : std::exchange(file->unheard_, {}))
    if (!outcome->is_heard())
      throw error{failure.code() == errc::shutdown ? errc::misuse : failure.code(),
                  fmt::format("nothing awaited the failed {}", failure.what())};
  co_return;
}

void file_state::begin_closing() {
  const std::lock_guard guard{lock_};
  is_closing_ = true;
}

harvest file_state::take(const dataset* only) {
  if (!is_closing_ && reporter_) {
    unheard_.clear();
    if (const auto closers = who_.closers.lock()) closers->remove(*reporter_);
    reporter_.reset();
  }
  harvest taken{{}, std::exchange(refusal_, {})};
  std::erase_if(pending_, [&](const std::shared_ptr<dataset>& each) {
    if (only != nullptr && each.get() != only) return false;
    taken.datasets.push_back(each);
    taken.batches[each->facts.id] = std::move(each->pending);
    return true;
  });
  return taken;
}

harvest file_state::take_for(const std::shared_ptr<call_watch>& call, completion<void>& done,
                             const dataset* only) {
  harvest taken = take(only);
  if (!call) return taken;
  if (done->may_end_early()) done->on_early_end([call] { call->end_wait(); });
  if (!is_closing_ || !latest_call_) latest_call_ = call;
  is_closing_ |= call->closes();
  taken.call = call;
  return taken;
}

std::shared_ptr<const call_watch> file_state::latest_call() const {
  const std::lock_guard guard{lock_};
  return latest_call_;
}

const char* file_state::current_operation() const {
  const std::lock_guard guard{lock_};
  return current_operation_;
}

void file_state::push(std::unique_ptr<command> next, std::unique_lock<std::mutex>& guard) {
  if (ending_) {
    const error cause = *ending_;
    guard.unlock();
    return next->refuse(cause);
  }
  commands_.push_back(std::move(next));
  std::optional<completion<void>> waiting = std::move(idle_agent_);
  idle_agent_.reset();
  guard.unlock();
  if (waiting) (*waiting)({});
}

task<std::unique_ptr<command>> file_state::next_command() {
  for (;;) {
    future<> posted;
    {
      const std::lock_guard guard{lock_};
      if (!commands_.empty()) {
        std::unique_ptr<command> first = std::move(commands_.front());
        commands_.pop_front();
        current_operation_ = first->name();
        co_return first;
      }
      auto [outcome, done] = odeon::detail::make_future<void>();
      idle_agent_.emplace(std::move(done));
      posted = std::move(outcome);
    }
    co_await posted;
  }
}

void file_state::end(const error& cause) {
  std::unique_lock guard{lock_};
  if (ending_) return;
  ending_ = cause;
  is_closing_ = true;
  const std::deque<std::unique_ptr<command>> refused = std::exchange(commands_, {});
  const harvest dropped = take(nullptr);
  const std::optional<completion<void>> waiting = std::move(idle_agent_);
  guard.unlock();
  for (const std::unique_ptr<command>& each : refused) each->refuse(cause);
  for (const auto& [id, each] : dropped.batches) each->land(failure_of("synchronize", cause));
}

std::shared_ptr<dataset> file_state::add(const std::string& name, const layout& facts) {
  const std::lock_guard guard{lock_};
  std::shared_ptr<dataset>& known = datasets_[facts.id];
  if (!known) known = std::make_shared<dataset>(dataset{name, facts, {}});
  cover(known->shape, facts.shape);
  return known;
}

std::size_t file_state::dataset_count() const {
  const std::lock_guard guard{lock_};
  return datasets_.size();
}

std::vector<std::uint32_t> file_state::unused() const {
  const std::lock_guard guard{lock_};
  std::vector<std::uint32_t> ids;
  for (const auto& [id, each] : datasets_)
    if (each.use_count() == 1) ids.push_back(id);
  return ids;
}

void file_state::forget(const std::vector<std::uint32_t>& ids) {
  const std::lock_guard guard{lock_};
  for (const std::uint32_t each : ids) datasets_.erase(each);
}

dataset& file_state::find(std::uint32_t id) {
  const std::lock_guard guard{lock_};
  const auto found = datasets_.find(id);
  if (found == datasets_.end()) throw error{errc::malformed, "a rank names an unknown dataset"};
  return *found->second;
}

dims file_state::shape_of(const dataset& which) const {
  const std::lock_guard guard{lock_};
  return which.shape;
}

void file_state::grow(dataset& which, const dims& shape) {
  const std::lock_guard guard{lock_};
  cover(which.shape, shape);
}

void file_state::count(const file_statistics& more) {
  const std::lock_guard guard{lock_};
  counts_.bytes_shipped += more.bytes_shipped;
  counts_.pieces_shipped += more.pieces_shipped;
  counts_.bytes_direct += more.bytes_direct;
  counts_.bytes_written += more.bytes_written;
  counts_.disk_writes += more.disk_writes;
}

file_statistics file_state::statistics() const {
  const std::lock_guard guard{lock_};
  file_statistics all = counts_;
  all.peak_memory = meter_->peak();
  return all;
}

}  // namespace odeon::io::detail
