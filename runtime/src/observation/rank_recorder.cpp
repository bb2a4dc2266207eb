#include "observation/rank_recorder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "observation/clock_alignment.hpp"
#include "odeon/actors/statistics.hpp"

namespace odeon::detail {
namespace {

/// Writing them stops their thread for about 2 ms.
constexpr std::size_t most_unwritten = 2048;
/// About as much is missing from the trace of a rank that is killed.
constexpr duration longest_unwritten = std::chrono::milliseconds{250};

}  // namespace

rank_recorder::rank_recorder(const config& settings, meeting& talks, fabric::endpoint& wire,
                             const roster& job)
    : rank_{talks.rank()},
      prints_statistics_{settings.stats},
      log_{{.log_format = settings.log_format}, rank_},
      tracks_(static_cast<std::size_t>(settings.workers) +
              (settings.scheduler == "dedicated" ? 2 : 1)) {
  if (settings.trace.empty()) return;
  talks.share(0, [&] {
    if (rank_ == 0) trace_file::create(settings.trace);
    return meeting::fields{};
  });
  talks.share(0, [&] {
    file_.emplace(settings.trace, rank_, settings.trace_limit / job.members.size(), log_);
    return meeting::fields{};
  });
  talks.attempt([&] { file_->count_from(agree_on_origin(wire, job, rank_)); });
  for (int index = 0; index + 1 < std::ssize(tracks_); ++index)
    file_->name_thread(index,
                       index < settings.workers ? fmt::format("worker {}", index) : "scheduler");
  for (track& each : tracks_) each.unwritten.reserve(most_unwritten);
}

void rank_recorder::attach(const progress_engine& engine) noexcept {
  engine_ = &engine;
  began_ = real_clock{}.now();
}

int rank_recorder::this_track() const noexcept {
  const context* const thread = current_context;
  const bool is_own = thread != nullptr && thread->starter == engine_ && thread->worker_index >= 0;
  return is_own ? thread->worker_index : static_cast<int>(tracks_.size()) - 1;
}

int rank_recorder::this_thread() const noexcept {
  const int index = this_track();
  return index + 1 < std::ssize(tracks_) ? index : index + gettid() % trace_entry::most_others;
}

void rank_recorder::note(const happening& done) noexcept {
  {
    track& own = tracks_[static_cast<std::size_t>(this_track())];
    const std::lock_guard guard{own.lock};
    own.sums.add(done);
    if (!file_) return;
    own.unwritten.push_back({done, this_thread()});
    if (own.unwritten.size() == most_unwritten) {
      happening pause{activity::writing_trace, "writing the trace"};
      write(own);
      pause.end = real_clock{}.now();
      own.unwritten.push_back({pause, this_thread()});
    }
  }
  if (done.end < next_writing_.load(std::memory_order_relaxed)) return;
  next_writing_.store(done.end + longest_unwritten, std::memory_order_relaxed);
  write_all();
}

void rank_recorder::write(track& full) noexcept {
  file_->append(full.unwritten);
  full.unwritten.clear();
}

void rank_recorder::write_all() noexcept {
  if (!file_) return;
  for (track& each : tracks_) {
    const std::lock_guard guard{each.lock};
    write(each);
  }
}

void rank_recorder::end_trace() noexcept {
  write_all();
  if (file_) file_->stop();
}

result<> rank_recorder::conclude(actor_rank& host) {
  if (prints_statistics_) log_statistics(host);
  if (!file_) return {};
  if (rank_ == 0) file_->close_array();
  return file_->close();
}

void rank_recorder::log_statistics(actor_rank& host) {
  rank_summary summary{.threads = static_cast<int>(tracks_.size()) - 1,
                       .elapsed = real_clock{}.now() - began_,
                       .links = host.net().totals(),
                       .counts = host.activity().count_all()};
  for (track& each : tracks_) {
    const std::lock_guard guard{each.lock};
    summary.sums.add(each.sums);
    if (&each == &tracks_.back()) summary.busy_outside = each.sums.busy;
  }
  log_.write(log_level::info, -1, describe(summary));
}

}  // namespace odeon::detail
