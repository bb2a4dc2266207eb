// Checked streams of messages, for networks that lose datagrams or reset connections.

#include <fmt/format.h>

#include <numeric>
#include <random>

#include "probe.hpp"
#include "support/reset_connections.hpp"

namespace odeon::test {
namespace {

/// Both ends make the same messages from one seed.
class message_source {
 public:
  explicit message_source(std::uint64_t seed) : random_{seed}, noise_(largest + 256) {
    std::ranges::generate(noise_, [this] { return static_cast<std::byte>(random_()); });
  }

  /// The first has 1 B and the second 1 MiB. Of the rest, one in 500 may be that large.
  fabric::bytes next() {
    const std::size_t most = random_() % 500 == 0 ? largest >> random_() % 10 : 200;
    const std::size_t size = count_ == 0 ? 1 : count_ == 1 ? largest : 1 + (random_() % most);
    ++count_;
    return fabric::bytes{noise_}.subspan(random_() % 256, size);
  }

  void check(fabric::bytes arrived) { expect(std::ranges::equal(arrived, next())); }
  [[nodiscard]] std::size_t count() const noexcept { return count_; }

 private:
  static constexpr std::size_t largest = std::size_t{1} << 20;

  std::mt19937_64 random_;
  std::vector<std::byte> noise_;
  std::size_t count_ = 0;
};

/// The second argument is the number of messages in the whole ring. Half take an ACK channel, and
/// half the runtime's own link.
task<> ring(runtime& rt) {
  const auto seed = [](int rank, int way) { return static_cast<std::uint64_t>((2L * rank) + way); };
  const std::size_t each = std::stoul(rt.args()[1]) / static_cast<std::size_t>(2 * rt.size());
  const int next = (rt.rank() + 1) % rt.size();
  const int previous = (rt.rank() + rt.size() - 1) % rt.size();
  std::array sent{message_source{seed(rt.rank(), 0)}, message_source{seed(rt.rank(), 1)}};
  std::array heard{message_source{seed(previous, 0)}, message_source{seed(previous, 1)}};
  const auto listen = [&](std::uint32_t way) {
    return rt.subscribe(way, on(rt.master(), [&heard, way, previous](const tagged_message& one) {
                          expect(one.peer() == previous);
                          heard[way].check(one.payload());
                        }));
  };
  const std::array inboxes{listen(0), listen(1)};
  const channel line = co_await rt.open_channel(next, qos::ack{});
  while (sent[0].count() < each) {
    promise<> acknowledged;
    for (int count = 0; count < 2000 && sent[0].count() < each; ++count) {
      line.send(0, sent[0].next(), acknowledged);
      co_await rt.send(next, 1, sent[1].next());
    }
    co_await acknowledged.finalize();
  }
  co_await line.close();
  co_await rt.quiesce();
  const std::size_t all =
      co_await rt.world().allreduce(heard[0].count() + heard[1].count(), std::plus<>{});
  if (rt.rank() == 0) fmt::print("{} checked\n", all);
}

struct count_state {
  int next = 0;
};

caf::behavior counter(caf::stateful_actor<count_state>* self) {
  return {[self](int number) { expect(number == self->state.next++); },
          [self](caf::get_atom) { return self->state.next; }};
}

/// Calls, actor messages, a channel and bulk transfers, while a thread resets every connection.
task<> resets(runtime& rt) {
  const int other = 1 - rt.rank();
  dist<int> posts{rt.world(), 0};
  int heard = 0;
  const subscription inbox = rt.subscribe(
      0, on(rt.master(), [&](const tagged_message& one) { expect(one.as<int>() == heard++); }));
  const caf::actor target = co_await rt.spawn_on<counter>(other);
  const channel line = co_await rt.open_channel(other, qos::ack{});
  std::atomic<std::size_t> broken{0};
  std::jthread breaker{[&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(150ms))
      broken += reset_connections();
  }};

  std::vector<int> source(1 << 21);
  std::vector<int> arrived(source.size());
  int number = 0;
  for (bool is_enough = false; !is_enough;) {
    std::iota(source.begin(), source.end(), number);
    promise<> all;
    rt.send_bulk(other, 0, source).done(all);
    rt.receive_bulk(other, 0, arrived).done(all);
    for (const int end = number + 2000; number < end; ++number) {
      line.send(0, number, all);
      co_await rt.post(target, number);
      co_await rt.post(other, [](int& next, int given) { expect(given == next++); }, posts, number);
    }
    const int served = co_await rt.rpc(other, [](const int& next) { return next; }, posts);
    co_await all.finalize();
    expect(served == number && arrived == source);
    is_enough = co_await rt.world().allreduce(broken >= 8, std::logical_and<>{});
  }
  breaker = {};
  co_await rt.quiesce();
  const int counted = co_await rt.request<int>(target, caf::get_atom_v);
  expect(counted == number && heard == number && *posts == number);
}

}  // namespace

situations stream_situations() {
  return {{"ring", ring}, {"resets", resets}};
}

}  // namespace odeon::test
