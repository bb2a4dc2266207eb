#include <array>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime_workloads.hpp"
#include "side.hpp"
#include "transfer_memory.hpp"

namespace bench {
namespace {

/// What the receiver of a numbered stream has handled.
struct tally {
  std::uint64_t count = 0;
  std::uint64_t awaited = 0;
  odeon::promise<> reached;
};

odeon::task<> await_count(tally& handled, std::uint64_t count) {
  if (handled.count == count) co_return;
  handled.awaited = count;
  handled.reached = {};
  co_await handled.reached.get_future();
}

/// Several groups of sends are unfinished at any time, so the channel never runs dry.
odeon::task<> stream(const odeon::channel& line, std::uint64_t first, std::uint64_t count) {
  constexpr std::uint64_t group = 256;
  std::array<odeon::future<>, 8> unfinished;
  std::array<std::uint64_t, 1024 / sizeof(std::uint64_t)> message{};
  for (std::uint64_t sent = 0; sent < count;) {
    odeon::future<>& oldest = unfinished[sent / group % unfinished.size()];
    co_await oldest;
    odeon::promise<> all;
    for (const std::uint64_t end = std::min(count, sent + group); sent < end; ++sent) {
      message.front() = message.back() = first + sent;
      line.send(0, message, all);
    }
    oldest = all.finalize();
  }
  for (const odeon::future<>& each : unfinished) co_await each;
}

template <class Qos>
odeon::task<> channel_rate(odeon::runtime& rt) {
  odeon::dist<tally> handled{rt.world(), tally{}};
  const auto check = [&own = *handled](const odeon::tagged_message& next) {
    std::uint64_t number = 0;
    verify(next.payload().size() == 1024, "a message is whole");
    std::memcpy(&number, next.payload().last(sizeof number).data(), sizeof number);
    verify(number == own.count, "messages come once and in order");
    if (++own.count == own.awaited) own.reached.set_value();
  };
  const odeon::subscription inbox = rt.subscribe(0, odeon::on(rt.master(), check));
  if (rt.rank() == 0) {
    const int peer = rt.size() - 1;
    const odeon::channel line = co_await rt.open_channel(peer, Qos{});
    stopwatch watch;
    std::uint64_t sent = 0;
    while (const auto messages = watch.next_batch()) {
      co_await stream(line, sent, messages);
      sent += messages;
      co_await rt.rpc<await_count>(peer, handled, sent);
    }
    print_rate(watch);
  }
  co_await rt.world().barrier();
}

}  // namespace

odeon::task<> ack_rate(odeon::runtime& rt) {
  return channel_rate<odeon::qos::ack>(rt);
}

odeon::task<> noop_rate(odeon::runtime& rt) {
  return channel_rate<odeon::qos::noop>(rt);
}

odeon::task<> transfer(odeon::runtime& rt) {
  transfer_memory memory{rt.rank()};
  stopwatch watch;
  for (;;) {
    const std::uint64_t transfers = co_await rt.world().broadcast(watch.next_batch(), 0);
    if (transfers == 0) break;
    for (std::uint64_t i = 0; i < transfers; ++i) {
      memory.before();
      const odeon::bulk_transfer own =
          rt.rank() == 0 ? rt.send_bulk(1, 0, memory.words) : rt.receive_bulk(0, 0, memory.words);
      co_await own.done();
      memory.after();
    }
    co_await rt.world().barrier();
  }
  memory.finish(watch);
}

}  // namespace bench
