#include "observation/clock_alignment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "collectives/trees.hpp"
#include "odeon/personas/detail/execution/context.hpp"

namespace odeon::detail {
namespace {

constexpr fabric::tag clock_tag = 0x6f64'656f'6e00'0006;
constexpr int questions = 32;
constexpr duration longest_silence = std::chrono::seconds{60};

struct clock_reading {
  time_point origin;
  duration since_origin{};
};

time_point read_clock() noexcept {
  return real_clock{}.now();
}

/// Blocking messages with one other rank.
class clock_talk {
 public:
  clock_talk(fabric::endpoint& wire, const roster& job, int other)
      : wire_{wire},
        other_{other},
        route_{wire.add_peer(job.members[static_cast<std::size_t>(other)].address).value()} {}

  void say(const clock_reading& reading) {
    wire_.post(route_, clock_tag, std::as_bytes(std::span{&reading, 1})).value();
  }

  clock_reading hear() {
    wire_.receive(route_, clock_tag, std::as_writable_bytes(std::span{&heard_, 1}), queue_).value();
    // Dropping the peer ends the receive, so that the fabric keeps nothing of this object.
    if (!drive([this] { return !queue_.empty(); }, longest_silence))
      wire_.drop(route_, "it does not answer");
    if (const result<> status = queue_.pop()->status; !status)
      throw error{status.error().code(), fmt::format("cannot compare clocks with rank {}: {}",
                                                     other_, status.error().what())};
    return heard_;
  }

  /// A datagram's acknowledgement may not come until the peer drives its endpoint again.
  void let_it_leave() {
    drive([this] { return wire_.is_flushed(); }, std::chrono::milliseconds{200});
  }

 private:
  /// Waking would blur an answer's time, so it sleeps only for its turn or on a busy core.
  bool drive(const auto& is_done, duration limit) {
    constexpr duration spin = std::chrono::milliseconds{1};
    for (const time_point start = read_clock(); !is_done();) {
      if (wire_.progress()) continue;
      const duration waited = read_clock() - start;
      if (waited > limit) return false;
      if (waited >= spin || !this_context().yields.try_yield()) wire_.wait(spin);
    }
    return true;
  }

  fabric::endpoint& wire_;
  int other_;
  fabric::peer_id route_;
  fabric::completion_queue queue_;
  clock_reading heard_;
};

time_point ask_for_origin(clock_talk parent) {
  time_point earliest = time_point::min();
  time_point latest = time_point::max();
  clock_reading answer;
  for (int count = 0; count < questions; ++count) {
    const time_point asked = read_clock();
    parent.say({});
    answer = parent.hear();
    earliest = std::max(earliest, asked - answer.since_origin);
    latest = std::min(latest, read_clock() - answer.since_origin);
  }
  // The parent goes on driving its endpoint until it has this.
  parent.say({});
  parent.let_it_leave();
  const bool shares_the_clock = earliest <= answer.origin && answer.origin <= latest;
  return shares_the_clock ? answer.origin : earliest + (latest - earliest) / 2;
}

void tell_origin(clock_talk child, time_point origin) {
  for (int count = 0; count < questions; ++count) {
    child.hear();
    child.say({origin, read_clock() - origin});
  }
  child.hear();
}

}  // namespace

time_point agree_on_origin(fabric::endpoint& wire, const roster& job, int rank) {
  const time_point origin =
      rank == 0 ? read_clock() : ask_for_origin({wire, job, binomial_tree::parent_of(rank)});
  const std::vector<int> children =
      binomial_tree::children_of(rank, static_cast<int>(job.members.size()));
  // The farthest child goes first, since it has the most ranks to tell.
  for (const int child : std::views::reverse(children)) tell_origin({wire, job, child}, origin);
  return origin;
}

}  // namespace odeon::detail
