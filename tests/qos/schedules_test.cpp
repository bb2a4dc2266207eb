// Random traffic on random channels over a faulty network, checked against what each type promises.

#include <deque>
#include <stdexcept>

#include "qos/set_pair.hpp"

namespace odeon::qos::test {
namespace {

constexpr std::size_t largest_scheduled = 20 * kib;
constexpr std::size_t allowance = 128;

/// Boost's own checks are too slow for millions of events.
void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error{promise};
}

struct scheduled_send {
  std::size_t size = 0;
  bool may_fail = false;
  bool is_finished = false;
  bool has_succeeded = false;
  bool has_arrived = false;
  bool was_handled = false;
};

/// One end of one channel.
struct scheduled_end {
  channel_id id = 0;
  std::vector<scheduled_send> sends;
  std::uint64_t next_to_arrive = 0;
  /// Its messages that are not yet consumed.
  std::deque<channel_event> held;
  std::size_t held_bytes = 0;
  bool is_closed = false;
};

struct scheduled_channel {
  ack wanted;
  bool is_ack = true;
  /// If so, no send may fail.
  bool is_plain = true;
  std::array<scheduled_end, 2> ends;
};

class schedule {
 public:
  explicit schedule(std::uint64_t seed)
      : way_{seed % 8 == 0 ? path::stream : (seed % 8 < 5 ? path::datagrams : path::both)},
        net_{way_, seed},
        channels_(1 + below(3)) {
    net_.faults = {share(0.3), share(0.2), share(0.3)};
    if (below(4) == 0) net_.faults.drop = 0.3;
    net_.latency = 1us * (1 << below(12));
    for (std::size_t side = 0; side < 2; ++side)
      end(side).on_event = [this, side](channel_event& each) { hear(side, each); };
    for (std::size_t index = 0; index < channels_.size(); ++index) open(index);
  }

  void run() {
    for (std::size_t step = 0, steps = 100 + below(500); step < steps; ++step) act();
    net_.a.loses = net_.b.loses = nullptr;
    is_ending_ = true;
    for (std::size_t side = 0; side < 2; ++side) {
      end(side).set.set_stream_full(false);
      for (scheduled_channel& each : channels_)
        while (!each.ends[side].held.empty()) consume(each, side);
    }
    if (below(2) == 0) net_.settle();
    for (scheduled_channel& each : channels_) {
      const std::size_t first = below(2);
      const std::size_t side = each.ends[first].id != 0 ? first : 1 - first;
      end(side).set.close(each.ends[side].id);
      if (below(3) == 0) end(1 - side).set.close(each.ends[1 - side].id);
    }
    net_.settle();
    expect(net_.a.set.is_idle() && net_.b.set.is_idle(), "both sets end idle");
    for (const scheduled_channel& each : channels_) judge(each);
  }

  std::size_t arrivals = 0;

 private:
  std::size_t below(std::size_t end) { return net_.random() % end; }
  double share(double most) { return most * static_cast<double>(below(101)) / 100; }
  std::int64_t up_to_power(std::size_t most) { return std::int64_t{1} << below(most + 1); }
  set_end& end(std::size_t side) { return side == 0 ? net_.a : net_.b; }

  void open(std::size_t index) {
    scheduled_channel& made = channels_[index];
    made.is_ack = index == 0 || below(3) != 0;
    made.is_plain = below(2) == 0;
    ack& wanted = made.wanted = {.window = up_to_power(9),
                                 .window_bytes = 256 * up_to_power(10),
                                 .after_handler = made.is_ack && below(3) == 0,
                                 .priority = static_cast<std::int64_t>(below(2)),
                                 .rate = below(8) == 0 ? 100'000 * up_to_power(10) : 0,
                                 .credit = 256 * up_to_power(12),
                                 .queue = 16 * 1024 * up_to_power(8)};
    if (!made.is_plain && below(2) == 0) wanted.retries = static_cast<std::int64_t>(below(3));
    const noop light{wanted.priority, {}, wanted.rate, wanted.credit, wanted.queue};
    const std::size_t side = below(2);
    made.ends[side].id =
        end(side).set.open(made.is_ack ? attributes(wanted) : attributes(light), index).value();
  }

  void act() {
    scheduled_channel& channel = channels_[below(channels_.size())];
    const std::size_t side = below(2);
    scheduled_end& mine = channel.ends[side];
    const std::size_t choice = below(100);
    if (choice < 35 && mine.id != 0) {
      for (auto burst = up_to_power(below(5)); burst > 0; --burst) send(channel, side);
    } else if (choice < 55) {
      for (auto burst = up_to_power(6); burst > 0 && !mine.held.empty(); --burst)
        consume(channel, side);
    } else if (choice < 62 && !channel.is_plain && !mine.sends.empty()) {
      const std::size_t number =
          mine.sends.size() - 1 - below(std::min<std::size_t>(mine.sends.size(), 40));
      mine.sends[number].may_fail |= end(side).set.cancel(mine.id, number);
    } else if (choice == 62) {
      end(side).loses = [is_cut = below(3) == 0](fabric::bytes) { return is_cut; };
    } else if (choice == 63) {
      end(side).set.set_stream_full(below(3) == 0);
    } else {
      net_.run_for(net_.latency * up_to_power(below(10)) / 2);
    }
  }

  void send(scheduled_channel& channel, std::size_t side) {
    scheduled_end& mine = channel.ends[side];
    const std::size_t size = below(below(20) == 0 ? largest_scheduled : 1U << below(11));
    const std::uint64_t number = mine.sends.size();
    const time_point deadline =
        !channel.is_plain && below(6) == 0 ? net_.now() + net_.latency * up_to_power(8) : never;
    channel_set& set = end(side).set;
    const result<> queued =
        set.send(mine.id, number, number, pattern(net_.pool, size, number), net_.now(), deadline);
    if (!queued)
      return expect(queued.error().code() == errc::overloaded, "only a full queue refuses");
    mine.sends.push_back({size, deadline != never || channel.wanted.retries != ack::unlimited});
    const channel_statistics counted = set.statistics(mine.id).value();
    expect(counted.unfinished == 1 || counted.unfinished_bytes + counted.unfinished * allowance <=
                                          static_cast<std::size_t>(channel.wanted.queue),
           "a sender holds no more than its queue");
  }

  void consume(scheduled_channel& channel, std::size_t side) {
    scheduled_end& mine = channel.ends[side];
    std::swap(mine.held.front(), mine.held[below(4) == 0 ? below(mine.held.size()) : 0]);
    const channel_event& done = mine.held.front();
    scheduled_send& sent = channel.ends[1 - side].sends[done.label];
    sent.was_handled = channel.is_plain || done.token == 0 || below(4) != 0;
    sent.may_fail |= !sent.was_handled;
    end(side).set.consumed(mine.id, sent.size);
    end(side).set.handled(mine.id, done.token, sent.was_handled);
    mine.held_bytes -= sent.size + allowance;
    mine.held.pop_front();
  }

  void hear(std::size_t side, channel_event& event) {
    if (event.what == kind::accepted) channels_.at(event.label).ends[side].id = event.channel;
    const auto channel = std::ranges::find(channels_, event.channel,
                                           [&](const auto& each) { return each.ends[side].id; });
    expect(channel != channels_.end() && !channel->ends[side].is_closed, "its channel is open");
    if (event.what == kind::message) return arrive(*channel, side, event);
    if (event.what != kind::sent) {
      event.status.value();
      channel->ends[side].is_closed = event.what == kind::closed;
      return;
    }
    scheduled_send& sent = channel->ends[side].sends.at(event.token);
    expect(!std::exchange(sent.is_finished, true), "a send completes once");
    sent.has_succeeded = static_cast<bool>(event.status);
    expect(sent.has_succeeded || sent.may_fail, "a send fails only for a reason");
    if (sent.has_succeeded && channel->is_ack)
      expect(sent.has_arrived, "what is acknowledged has arrived");
    if (sent.has_succeeded && channel->wanted.after_handler)
      expect(sent.was_handled, "what is acknowledged was handled");
  }

  void arrive(scheduled_channel& channel, std::size_t side, channel_event& event) {
    scheduled_end& mine = channel.ends[side];
    scheduled_send& sent = channel.ends[1 - side].sends.at(event.label);
    expect(event.label >= mine.next_to_arrive, "messages arrive in order, and never twice");
    expect(event.payload.size() == sent.size && is_pattern(event.payload.view(), event.label),
           "a message arrives whole");
    expect(mine.held_bytes < static_cast<std::size_t>(channel.wanted.credit),
           "a receiver holds no more than its credit and one message");
    mine.next_to_arrive = event.label + 1;
    mine.held_bytes += sent.size + allowance;
    sent.has_arrived = true;
    ++arrivals;
    mine.held.push_back(std::move(event));
    if (is_ending_ || below(2) == 0) consume(channel, side);
  }

  void judge(const scheduled_channel& channel) const {
    for (const scheduled_end& each : channel.ends) {
      expect(each.is_closed, "both ends close");
      for (const scheduled_send& sent : each.sends) {
        expect(sent.is_finished, "every send completes");
        if (sent.has_succeeded && way_ != path::datagrams)
          expect(sent.has_arrived, "a stream loses nothing");
      }
    }
  }

  path way_;
  set_pair net_;
  std::vector<scheduled_channel> channels_;
  bool is_ending_ = false;
};

void run_schedules(std::uint64_t count) {
  const std::uint64_t first = draw_seed();
  std::size_t arrivals = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    try {
      schedule each{seed};
      each.run();
      arrivals += each.arrivals;
    } catch (const std::exception& broken) {
      BOOST_FAIL("with seed " << seed << ": " << broken.what());
    }
  }
  BOOST_TEST(arrivals > 100 * count);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(schedules)

BOOST_AUTO_TEST_CASE(every_promise_holds_under_faults) {
  run_schedules(200);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(many_schedules)

BOOST_AUTO_TEST_CASE(every_promise_holds_under_faults) {
  // An eighth of them are on a stream, which has no faults.
  run_schedules(12'000);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::qos::test
