#include "fabric/testbed.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <random>
#include <stdexcept>
#include <thread>

#include "odeon/qos/ack_repair.hpp"

namespace odeon::fabric::test {
namespace {

constexpr tag fence_tag = 0xfe9ce;
constexpr tag door_tag = 0xd002;

std::uint64_t word_at(std::size_t offset, std::uint64_t salt) {
  return (offset + 1 + (salt << 40)) * 0x9e3779b97f4a7c15 + salt;
}

sim_options network_for(const std::string& kind, std::uint64_t seed) {
  if (kind != lossy_sim) return {.seed = seed};
  return {.seed = seed,
          .datagrams = true,
          .faults = {.drop = 0.05, .duplicate = 0.02, .reorder = 0.05, .corrupt = 0.01}};
}

std::string transport_for(const std::string& kind) {
  if (kind == lossy_sim) return "sim";
  return kind == addressed_tcp ? "tcp" : kind;
}

const char* verbs_device() {
  return std::getenv("ODEON_TEST_VERBS");
}

}  // namespace

const char* ofi_under_test() {
  return verbs_device() != nullptr ? "ofi:verbs" : "ofi:tcp";
}

std::uint64_t draw_seed() {
  const char* const given = std::getenv("ODEON_TEST_SEED");
  const std::uint64_t seed = given != nullptr ? std::stoull(given) : std::random_device{}();
  std::cout << boost::unit_test::framework::current_test_case().p_name.get()
            << ": ODEON_TEST_SEED=" << seed << '\n'
            << std::flush;
  return seed;
}

std::vector<std::byte> pattern(std::size_t size, std::uint64_t salt) {
  std::vector<std::byte> contents((size + 7) / 8 * 8);
  for (std::size_t at = 0; at < size; at += 8) {
    const std::uint64_t word = word_at(at, salt);
    std::memcpy(&contents[at], &word, 8);
  }
  contents.resize(size);
  return contents;
}

bool is_pattern(bytes contents, std::size_t size, std::uint64_t salt) {
  if (contents.size() != size) return false;
  std::size_t at = 0;
  for (; at + 8 <= size; at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, &contents[at], 8);
    if (word != word_at(at, salt)) return false;
  }
  const std::uint64_t last = word_at(at, salt);
  return at == size || std::memcmp(&contents[at], &last, size - at) == 0;
}

void sleep_until(endpoint& driven, const std::function<bool()>& is_done) {
  const time_point deadline = real_clock{}.now() + patience;
  while (!is_done()) {
    if (!driven.progress()) driven.wait(deadline - real_clock{}.now());
    if (real_clock{}.now() >= deadline) throw std::runtime_error{"the sleeper was never woken"};
  }
}

testbed::testbed(std::string kind, std::uint64_t seed)
    : kind_{std::move(kind)},
      transport_{transport_for(kind_)},
      seed_{seed},
      network_{network_for(kind_, seed)} {}

endpoint_options testbed::options() {
  const char* const interface = transport_ == "ofi:verbs" ? verbs_device() : "lo";
  return {.transports = {transport_},
          .interface = interface,
          .network = &network_,
          .repair = qos::ack_repair,
          .tcp_by_address = kind_ == addressed_tcp};
}

endpoint& testbed::open(const endpoint_options& options) {
  return *endpoints_.emplace_back(endpoint::open(options).value());
}

void testbed::close(const endpoint& closing) {
  std::erase_if(endpoints_, [&](const auto& each) { return each.get() == &closing; });
}

testbed::joined testbed::join(endpoint& from, endpoint& to) {
  if (kind_ != "tcp")
    return {from.add_peer(to.address()).value(), to.add_peer(from.address()).value()};
  completion_queue& news = new_queue();
  to.subscribe(door_tag, news);
  const peer_id there = from.dial(to.listen("127.0.0.1:0").value()).value();
  completion latest = next(news);
  while (latest.kind != event::accepted) latest = next(news);
  to.stop_listening();
  to.trust(latest.peer);
  return {there, latest.peer};
}

void testbed::drive_until(const std::function<bool()>& is_done) {
  const time_point deadline = real_clock{}.now() + patience;
  while (!is_done()) {
    if (real_clock{}.now() >= deadline) throw std::runtime_error{"the event never came"};
    bool moved = false;
    for (const auto& each : endpoints_) moved |= each->progress();
    if (moved) continue;
    if (const auto arrival = network_.next_arrival()) {
      network_.clock().advance_to(*arrival);
    } else if (transport_ == "sim") {
      throw std::runtime_error{"the simulation is idle, and the event has not come"};
    } else {
      std::this_thread::yield();
    }
  }
}

completion testbed::next(completion_queue& queue) {
  drive_until([&] { return !queue.empty(); });
  return *queue.pop();
}

two_ends::two_ends(std::string kind)
    : testbed{std::move(kind)}, a{open()}, b{transport() == "self" ? a : open()} {}

void two_ends::fence() {
  completion_queue& done = new_queue();
  b.receive(to_a, fence_tag, {}, done).value();
  a.post(to_b, fence_tag, bytes{}).value();
  next(done).status.value();
}

}  // namespace odeon::fabric::test
