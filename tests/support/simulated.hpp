#pragma once

#include <boost/test/unit_test.hpp>
#include <odeon/odeon.hpp>
#include <odeon/runtime/cluster.hpp>
#include <string_view>

/// Runs a test's body as every rank of a simulated job.
namespace odeon::test {

using namespace std::chrono_literals;

using rank_body = std::function<task<>(runtime&)>;

inline result<int> try_job(const testing::cluster_options& options, const rank_body& body) {
  return testing::cluster{options}.run([&](runtime& rt) -> task<int> {
    co_await body(rt);
    co_return 0;
  });
}

inline void simulate(const testing::cluster_options& options, const rank_body& body) {
  BOOST_TEST_CONTEXT(options.ranks << " ranks, seed " << options.seed) {
    const result<int> ended = try_job(options, body);
    BOOST_TEST(static_cast<bool>(ended), (ended ? "" : ended.error().what()));
  }
}

inline void simulate(int ranks, const rank_body& body) {
  simulate({.ranks = ranks}, body);
}

/// Only rank 0 runs the body. The others serve it until it returns.
inline void simulate_first(const testing::cluster_options& options, const rank_body& body) {
  simulate(options, [&](runtime& rt) -> task<> {
    if (rt.rank() == 0) co_await body(rt);
  });
}

template <class T>
void check_error(const result<T>& outcome, errc code, std::string_view part) {
  BOOST_TEST(!outcome, "wanted an error that says: " << part);
  if (outcome) return;
  const std::string_view text = outcome.error().what();
  BOOST_TEST((outcome.error().code() == code && text.find(part) != std::string_view::npos),
             "wanted " << to_string(code) << " with: " << part << "\nbut got "
                       << to_string(outcome.error().code()) << ": " << text);
}

template <class F>
void check_throws(F function, errc code, std::string_view part) {
  check_error(detail::attempt<void>(function), code, part);
}

inline future<statistics> statistics_of(runtime& rt) {
  return rt.request<statistics>(rt.scheduler().actor(), caf::get_atom_v);
}

/// Takes the messages with that tag that wait at a rank, which would fail the job at its end.
inline future<> read_waiting(runtime& rt, int rank, int label) {
  const auto read = [](runtime& there, int wanted) -> task<> {
    const subscription inbox = there.subscribe(wanted, on(there.master(), [](tagged_message) {}));
    co_await there.sleep(1ms);
  };
  return rt.rpc(rank, read, label);
}

/// A job that goes on when it loses a rank.
inline testing::cluster_options surviving(int ranks, std::vector<testing::mishap> mishaps = {},
                                          std::uint64_t seed = 0) {
  testing::cluster_options options{.ranks = ranks, .seed = seed, .mishaps = std::move(mishaps)};
  options.settings.on_failure = "continue";
  return options;
}

inline testing::mishap death(int rank, duration at) {
  return {testing::mishap::kind::kill, rank, at};
}

/// Limits that a test can fill quickly.
inline config small_limits(config settings = {}) {
  settings.soft_limit = 64 << 10;
  settings.hard_limit = 1 << 20;
  return settings;
}

}  // namespace odeon::test
