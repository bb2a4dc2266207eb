#include <fmt/format.h>
#include <sys/resource.h>

#include <thread>

#include "probe.hpp"

namespace odeon::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// The test reads it.
void print_peak_mebibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{}\n", usage.ru_maxrss >> 10);
}

void take(std::size_t& total, const std::string& payload) {
  total += payload.size();
}

/// Rank 1 does not even poll, several times, while rank 0 sends it a gibibyte.
task<> stalled_receiver(runtime& rt) {
  dist<std::size_t> received{rt.world(), 0};
  if (rt.rank() == 0) {
    const std::string payload(1024, 'x');
    for (std::size_t count = 0; count < mebibyte; ++count) {
      if (count % (mebibyte / 4) == 0)
        co_await rt.post(1, [] { std::this_thread::sleep_for(200ms); });
      co_await rt.post<take>(1, received, payload);
    }
  }
  co_await rt.quiesce();
  expect(*received == (rt.rank() == 1 ? 1024 * mebibyte : 0));
  print_peak_mebibytes();
}

task<> large_calls_both_ways(runtime& rt) {
  dist<std::size_t> received{rt.world(), 0};
  const std::string payload(10 * mebibyte, 'x');
  for (int count = 0; count < 40; ++count) co_await rt.post<take>(1 - rt.rank(), received, payload);
  for (int count = 0; count < 5; ++count) co_await rt.rpc<take>(1 - rt.rank(), received, payload);
  co_await rt.quiesce();
  expect(*received == 45 * payload.size());
  print_peak_mebibytes();
}

template <std::size_t Size, int Count>
task<> actors_both_ways(runtime& rt) {
  const auto flooder = [](caf::stateful_actor<std::size_t>* self) -> caf::behavior {
    self->state = 0;
    return {[self](const caf::actor& target, int left) {
              self->send(target, std::string(Size, 'x'));
              if (left > 1) self->send(self, target, left - 1);
            },
            [self](const std::string& payload) { take(self->state, payload); },
            [self](caf::get_atom) { return self->state; }};
  };
  dist<caf::actor> own{rt.world(), rt.system().spawn(flooder)};
  const caf::actor other = co_await other_actor(rt, own);
  co_await rt.post(*own, other, Count);
  co_await rt.quiesce();
  expect(co_await rt.request<std::size_t>(*own, caf::get_atom_v) == Size * Count);
  print_peak_mebibytes();
}

/// Marks and checks a byte in each mebibyte, and the last.
std::string marked(std::size_t size) {
  std::string text(size, '.');
  for (std::size_t at = 0; at < size; at += mebibyte)
    text[at] = static_cast<char>(at / mebibyte % 251);
  text.back() = '!';
  return text;
}

std::size_t size_if_marked(const std::string& text) {
  for (std::size_t at = 0; at + 1 < text.size(); at += mebibyte)
    if (text[at] != static_cast<char>(at / mebibyte % 251)) return 0;
  return text.back() == '!' ? text.size() : 0;
}

std::size_t total_if_marked(const std::vector<std::string>& parts) {
  std::size_t total = 0;
  for (const std::string& part : parts) total += size_if_marked(part);
  return total;
}

/// Each is past the hard limit, and the next starts as soon as it is answered.
task<> oversized_in_turn(runtime& rt) {
  if (rt.rank() != 0) co_return;
  const std::string text = marked(8 * mebibyte);
  const caf::actor checker = co_await rt.rpc(1, [](runtime& there) {
    return there.system().spawn([]() -> caf::behavior {
      return {[](const std::string& sent) { return size_if_marked(sent); }};
    });
  });
  for (int round = 0; round < 10; ++round) {
    expect(co_await rt.rpc<size_if_marked>(1, text) == text.size());
    expect(co_await rt.request<std::size_t>(checker, text) == text.size());
  }
}

template <std::size_t Mebibytes>
task<> huge_messages(runtime& rt) {
  if (rt.rank() != 0) co_return;
  const future<std::size_t> flat = rt.rpc<size_if_marked>(1, marked(Mebibytes * mebibyte));
  expect(co_await flat == Mebibytes * mebibyte);

  const caf::actor checker = co_await rt.rpc(1, [](runtime& there) {
    return there.system().spawn([]() -> caf::behavior {
      return {[](const std::vector<std::string>& parts) { return total_if_marked(parts); }};
    });
  });
  const future<std::size_t> nested =
      rt.request<std::size_t>(checker, std::vector(Mebibytes / 4, marked(4 * mebibyte)));
  expect(co_await nested == Mebibytes * mebibyte);
}

}  // namespace

situations flood_situations() {
  return {{"stalled_receiver", stalled_receiver},
          {"large_calls_both_ways", large_calls_both_ways},
          {"small_messages_both_ways", actors_both_ways<1000, 200'000>},
          {"large_messages_both_ways", actors_both_ways<10 * mebibyte, 40>},
          {"oversized_in_turn", oversized_in_turn},
          {"above_2_gib", huge_messages<2048 + 4>},
          {"above_4_gib", huge_messages<4096 + 4>}};
}

}  // namespace odeon::test
