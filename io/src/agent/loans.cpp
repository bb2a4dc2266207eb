#include "agent/loans.hpp"

#include <algorithm>

namespace odeon::io::detail {
namespace {

/// Nobody has asked for its outcome, and there is no ticket with which to ask.
bool is_forsaken(const std::shared_ptr<landing>& outcome) {
  return outcome.use_count() == 1 && !outcome->is_heard();
}

task<> fail_with(error cause) {
  throw error{cause};
  co_return;
}

}  // namespace

task<fault> loans::take_on(const harvest& work) {
  call_ = work.call;
  if (!call_) co_return fault{};
  std::erase_if(writes_, [](const auto& each) { return each->is_heard(); });
  const bool is_in_doubt = std::ranges::any_of(work.batches, [](const auto& entry) {
    const batch& each = *entry.second;
    return (each.borrows() && !each.written->is_heard()) ||
           (!each.reads().empty() && !each.read->is_heard());
  });
  if (is_in_doubt || !writes_.empty()) co_await wait_for_master();

  if (call_->is_awaited()) writes_.clear();
  const auto earlier = std::ranges::find_if(writes_, is_forsaken);
  bool has_forsaken = earlier != writes_.end();
  // One such is enough.
  if (has_forsaken) writes_ = {*earlier};
  for (const auto& [id, each] : work.batches) {
    if (!each->borrows()) continue;
    has_forsaken |= is_forsaken(each->written);
    writes_.push_back(each->written);
  }
  if (!is_deserted()) co_return fault{};
  co_return has_forsaken ? refuse_writes() : drop_forsaken_reads(work);
}

/// The round has ended with a collective, so the master has been waited for.
fault loans::give_back() {
  if (!call_) return {};
  if (call_->is_awaited()) writes_.clear();
  return is_deserted() && std::ranges::any_of(writes_, is_forsaken) ? refuse_writes() : fault{};
}

fault loans::check_at_end(const harvest& work) const {
  const auto borrows = [](const auto& entry) { return entry.second->borrows(); };
  const bool is_safe = std::ranges::all_of(writes_, &landing::is_heard) &&
                       std::ranges::none_of(work.batches, borrows);
  return is_safe ? fault{} : unawaited_write();
}

/// The task that made the call may be about to drop its future and return. It has done so, or
/// suspended, once the master runs anything else.
task<> loans::wait_for_master() const {
  auto made = odeon::detail::make_future<void>();
  here_.support.host().master().post([done = std::move(made.second)]() mutable { done({}); });
  co_await made.first;
}

bool loans::is_deserted() const {
  const std::shared_ptr<const call_watch> latest = here_.state->latest_call();
  if (call_->is_awaited() || latest->is_awaited()) return false;
  return here_.support.has_app_returned() || (latest->closes() && latest->is_dropped());
}

fault loans::drop_forsaken_reads(const harvest& work) const {
  const error cause{errc::misuse,
                    "nothing waited for a read, whose memory may be gone, so it was not made"};
  fault trouble;
  for (const auto& [id, each] : work.batches) {
    if (each->reads().empty() || !is_forsaken(each->read)) continue;
    each->drop_reads();
    trouble = fault_of(on_rank(here_.rank(), cause), false);
  }
  return trouble;
}

fault loans::refuse_writes() {
  const fault trouble = unawaited_write();
  // The call fails too, but after a deadline that reaches nobody.
  if (!std::exchange(has_refused_, true))
    here_.support.closers()->add([cause = here_.state->failure_of("write", trouble.as_error())] {
      return fail_with(cause);
    });
  return trouble;
}

fault loans::unawaited_write() const {
  const error cause{errc::misuse,
                    "nothing waited for a write that borrows its data, which may be gone, so the "
                    "file keeps only what was flushed"};
  return fault_of(on_rank(here_.rank(), cause), true);
}

}  // namespace odeon::io::detail
