#include "qos/set_pair.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

namespace odeon::qos::test {
namespace {

constexpr int most_turns = 2'000'000;

std::byte byte_at(std::size_t offset, std::uint64_t salt) {
  return static_cast<std::byte>(((offset + (salt << 24)) * 0x9e3779b97f4a7c15) >> 56);
}

}  // namespace

std::uint64_t draw_seed() {
  const char* const given = std::getenv("ODEON_TEST_SEED");
  const std::uint64_t seed = given != nullptr ? std::stoull(given) : std::random_device{}();
  std::cout << boost::unit_test::framework::current_test_case().p_name.get()
            << ": ODEON_TEST_SEED=" << seed << '\n'
            << std::flush;
  return seed;
}

fabric::buffer pattern(fabric::buffer_pool& pool, std::size_t size, std::uint64_t salt) {
  fabric::buffer made = pool.take(size);
  for (std::size_t at = 0; at < size; ++at) made.data()[at] = byte_at(at, salt);
  return made;
}

bool is_pattern(fabric::bytes contents, std::uint64_t salt) {
  for (std::size_t at = 0; at < contents.size(); ++at)
    if (contents[at] != byte_at(at, salt)) return false;
  return true;
}

channel_set_options options_for(path way) {
  return {.has_stream = way != path::datagrams, .datagram_size = way == path::stream ? 0U : 1400U};
}

std::vector<const channel_event*> set_end::all(kind what) const {
  std::vector<const channel_event*> found;
  for (const channel_event& each : log)
    if (each.what == what) found.push_back(&each);
  return found;
}

std::vector<std::uint64_t> set_end::labels() const {
  std::vector<std::uint64_t> found;
  for (const channel_event* each : all(kind::message)) {
    BOOST_TEST_REQUIRE(is_pattern(each->payload.view(), each->label));
    found.push_back(each->label);
  }
  return found;
}

const result<>& set_end::outcome(std::uint64_t token) const {
  std::vector<const channel_event*> found = all(kind::sent);
  std::erase_if(found, [&](const channel_event* each) { return each->token != token; });
  BOOST_TEST_REQUIRE(found.size() == 1U, "send " << token << " completes once");
  return found.front()->status;
}

set_pair::set_pair(channel_set_options of_a, channel_set_options of_b, std::uint64_t seed)
    : a{types_of_a, pool, std::move(of_a)},
      b{types_of_b, pool, std::move(of_b)},
      random{seed},
      room_(64 * kib) {}

void set_pair::open(const attributes& wanted) {
  here = a.set.open(wanted).value();
  settle();
  a.all(kind::opened).at(a.count(kind::opened) - 1)->status.value();
  there = b.all(kind::accepted).back()->channel;
}

result<> set_pair::send(std::uint64_t number, std::size_t size, time_point deadline) {
  return a.set.send(here, number, number, pattern(pool, size, number), now_, deadline);
}

void set_pair::turn() {
  while (!flying_.empty() && flying_.begin()->first <= now_) {
    const flying_frame landed = std::move(flying_.extract(flying_.begin()).mapped());
    landed.to->set.read(landed.contents, now_).value();
  }
  serve(a, b);
  serve(b, a);
}

void set_pair::serve(set_end& from, set_end& to) {
  // A set that is served only when it says so must miss nothing.
  for (int round = 0; from.set.due() <= now_; ++round) {
    if (round == most_turns) throw std::runtime_error{"a set is always due"};
    for (channel_event& each : from.set.take_events()) {
      if (from.on_event) {
        from.on_event(each);
        continue;
      }
      if (each.what == kind::message && from.consumes) {
        from.set.consumed(each.channel, each.payload.size());
        from.set.handled(each.channel, each.token);
      }
      from.log.push_back(std::move(each));
    }
    const auto [size, is_bare] = from.set.write(room_, now_);
    if (size == 0) continue;
    ++from.frames;
    const fabric::bytes frame = fabric::bytes{room_}.first(size);
    if (is_bare && ((from.loses && from.loses(frame)) || happens(faults.drop))) continue;
    for (int copies = is_bare && happens(faults.duplicate) ? 2 : 1; copies > 0; --copies) {
      const bool is_late = is_bare && happens(faults.reorder);
      const auto lateness = static_cast<int>(is_late ? random() % (1U << random() % 14) : 0);
      flying_.emplace(now_ + latency + latency * lateness / 8,
                      flying_frame{&to, {frame.begin(), frame.end()}});
    }
  }
}

void set_pair::run_for(duration time) {
  const time_point end = now_ + time;
  run_until(end);
  now_ = end;
}

void set_pair::run_until(time_point end) {
  for (int round = 0; round < most_turns; ++round) {
    turn();
    const time_point next =
        std::min({a.set.due(), b.set.due(), flying_.empty() ? never : flying_.begin()->first});
    if (next == never || next > end) return;
    now_ = std::max(now_, next);
  }
  throw std::runtime_error{"the sets never come to rest"};
}

}  // namespace odeon::qos::test
