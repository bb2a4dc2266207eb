// Odeon's side of the row kv-tcp: odeon-bench-kv PATH_OF_ODEON_KV. Given a number of keys too, it
// stores that many and reads them back.

#include <cstdlib>
#include <deque>

#include "client.hpp"
#include "kv_mix.hpp"
#include "server_process.hpp"
#include "side.hpp"

namespace bench {
namespace {

odeon::task<> run_rounds(kv::client& store, kv_mix& mix, std::uint64_t count) {
  std::vector<odeon::future<>> puts;
  std::vector<std::pair<odeon::future<std::optional<std::string>>, std::string_view>> gets;
  for (; count != 0; --count) {
    for (const kv_mix::operation& each : mix.next_round()) {
      if (each.is_put) {
        puts.push_back(store.put(each.key(), each.value()));
      } else {
        gets.emplace_back(store.get(each.key()), each.value());
      }
    }
    for (odeon::future<>& each : puts) co_await std::move(each);
    for (auto& [answer, expected] : gets) {
      const std::optional<std::string> value = co_await std::move(answer);
      verify(value == expected, "a get gives the last put");
    }
    puts.clear();
    gets.clear();
  }
}

odeon::task<int> app(odeon::runtime& rt, std::string address) {
  kv::client store{rt, address};
  kv_mix mix;
  co_await run_rounds(store, mix, kv_mix::filling_rounds);
  stopwatch watch;
  while (const auto rounds = watch.next_batch()) co_await run_rounds(store, mix, rounds);
  verify(store.transport() == "tcp", "the client uses TCP");
  print_figure(1e-6 * kv_mix::in_flight / watch.seconds(), "M/s");
  co_return 0;
}

odeon::task<int> store_keys(odeon::runtime& rt, std::string address, std::size_t keys) {
  kv::client store{rt, address};
  const auto key_of = [](std::size_t number) { return std::to_string(number); };
  const std::string filler(64, 'v');
  for (std::size_t first = 0; first < keys; first += kv_mix::in_flight) {
    const std::size_t end = std::min<std::size_t>(first + kv_mix::in_flight, keys);
    std::deque<odeon::future<>> puts;
    for (std::size_t at = first; at < end; ++at)
      puts.push_back(store.put(key_of(at), key_of(at) + filler));
    for (odeon::future<>& each : puts) co_await std::move(each);
    std::deque<odeon::future<std::optional<std::string>>> gets;
    for (std::size_t at = first; at < end; ++at) gets.push_back(store.get(key_of(at)));
    for (std::size_t at = first; at < end; ++at) {
      const std::optional<std::string> value = co_await std::move(gets[at - first]);
      verify(value == key_of(at) + filler, "a get gives the put");
    }
  }
  co_return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::guarded([&] {
    if (argc < 2) throw std::invalid_argument{"the first argument must be the path of odeon-kv"};
    bench::server_process server{{argv[1], "serve", "--listen", "127.0.0.1:0"}};
    const std::string address = server.await("listening at ");
    setenv("ODEON_TRANSPORT", "ofi:tcp", 1);
    return odeon::run(argc, argv, [&](odeon::runtime& rt) {
      return argc > 2 ? bench::store_keys(rt, address, std::stoul(argv[2]))
                      : bench::app(rt, address);
    });
  });
}
