#pragma once

#include <deque>
#include <map>
#include <odeon/runtime/faults.hpp>

#include "outcome.hpp"

namespace odeon::scenario {

/// What has happened in a run: its last events, its faults and its counts.
class chronicle {
 public:
  chronicle(const run_options& options, time_point epoch) : options_{options}, epoch_{epoch} {}

  void add(event next);
  void add(int job, const testing::passage& next);

  /// Both give whether that fault may happen, and note it if so. The second is a script's verb.
  bool allow(int job, const testing::passage& struck);
  bool allow_verb(const std::string& text);

  /// Of a job's passages, by name.
  [[nodiscard]] value counts(int job) const;
  /// Of all jobs' passages that had new data.
  [[nodiscard]] std::uint64_t messages() const noexcept { return messages_; }

  /// `digest` is the stage's.
  void fill_in(outcome& ended, std::optional<std::uint64_t> digest) const;

 private:
  bool allow(std::string name, std::string text);
  void keep(event next);

  const run_options& options_;
  time_point epoch_;
  std::deque<event> events_;
  std::uint64_t all_events_ = 0;
  std::uint64_t digest_ = 0;
  std::vector<injected_fault> faults_;
  int verbs_ = 0;
  std::map<std::pair<int, std::string_view>, std::uint64_t> counts_;
  std::uint64_t messages_ = 0;
};

}  // namespace odeon::scenario
