// The ping-pong that Odeon's fabric, MPI and libfabric all play. A `Link` has `send(span)` and
// `receive(span)`, which return once the words may be used again.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "side.hpp"
#include "swept_sizes.hpp"

namespace bench {

using words = std::span<std::uint64_t>;

namespace detail {

/// A message that starts with this ends the game.
inline constexpr std::uint64_t last_ball = 0;

template <class Link>
void serve(Link& link, words ball, stopwatch& watch) {
  std::iota(ball.begin(), ball.end(), std::uint64_t{0});
  std::uint64_t number = last_ball;
  while (const auto trips = watch.next_batch()) {
    for (std::uint64_t trip = 0; trip < trips; ++trip) {
      ball.front() = ball.back() = ++number;
      link.send(ball);
      link.receive(ball);
      verify(ball.front() == number + 1 && ball.back() == number + 1, "the reply is one higher");
    }
  }
  ball.front() = last_ball;
  link.send(ball);
}

template <class Link>
void answer(Link& link, words ball) {
  for (link.receive(ball); ball.front() != last_ball; link.receive(ball)) {
    ball.front() = ball.back() = ball.back() + 1;
    link.send(ball);
  }
}

}  // namespace detail

/// Bounces a message of `bytes` between ranks 0 and 1. Each sends the very buffer that it received,
/// so that no copy is spared by a cache that still holds the round before. The time is rank 0's.
template <class Link>
stopwatch ping_pong(Link& link, int rank, std::size_t bytes) {
  std::vector<std::uint64_t> ball(bytes / sizeof(std::uint64_t));
  stopwatch watch;
  rank == 0 ? detail::serve(link, ball, watch) : detail::answer(link, ball);
  for (std::size_t i = 1; i + 1 < ball.size(); ++i) verify(ball[i] == i, "the message is intact");
  return watch;
}

template <class Link>
void measure_latency(Link& link, int rank) {
  const stopwatch watch = ping_pong(link, rank, sizeof(std::uint64_t));
  if (rank == 0) print_latency(watch);
}

template <class Link>
void measure_bandwidth(Link& link, int rank) {
  const stopwatch watch = ping_pong(link, rank, bulk_bytes);
  if (rank == 0) print_bandwidth(watch);
}

template <class Link>
void measure_sizes(Link& link, int rank) {
  for (const std::size_t bytes : swept_sizes) {
    const stopwatch watch = ping_pong(link, rank, bytes);
    if (rank == 0) print_latency(watch);
  }
}

}  // namespace bench
