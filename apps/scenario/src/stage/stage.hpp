#pragma once

#include <memory>
#include <odeon/runtime/cluster.hpp>
#include <optional>

#include "rank/resident.hpp"

namespace odeon::scenario {

/// One of a script's jobs.
class job {
 public:
  virtual ~job() = default;

  /// It first kills any earlier life, whose events then end, once its failures are told.
  virtual void start() = 0;
  virtual void command(int rank, value given) = 0;
  /// As `rank_end::answer`. A real rank that does not run gives null.
  virtual value ask(int rank, const value& question) = 0;
  virtual void signal(int rank, testing::mishap::kind what) = 0;
  /// It holds once this returns.
  virtual void change_faults(const value& rule) = 0;
  /// A line for each rank.
  virtual std::string describe_waits() = 0;
};

struct job_plan {
  testing::cluster_options options;
  /// Null if the ranks serve the script.
  const application* app = nullptr;
  /// Its `tell` is for the stage to give.
  rank_context context;

  /// From a rank, or with -1 from the job. Those of the job are "ended", with a "status" or a
  /// "failure". A rank also has "dead".
  std::function<void(int rank, value event)> on_event;
  std::function<void(const testing::passage&)> on_passage;
  /// Only a simulation asks it.
  std::function<bool(const testing::passage&)> is_allowed;
};

/// Where a script's jobs run. It calls their plans' functions only during calls of its own.
class stage {
 public:
  virtual ~stage() = default;

  /// It lives as long as this. Throws for one that cannot be had here.
  virtual job& add_job(job_plan plan) = 0;
  [[nodiscard]] virtual time_point now() const = 0;
  /// Asks `is_done` whenever anything may have changed.
  virtual void run_until(const std::function<bool()>& is_done, time_point limit) = 0;
  /// Tells what has happened by now and is still untold, without a wait.
  virtual void catch_up() {}
  /// Only a simulation has one.
  [[nodiscard]] virtual std::optional<std::uint64_t> digest() const { return std::nullopt; }
};

std::unique_ptr<stage> make_simulated_stage(std::uint64_t seed);
/// `transport` is as the setting.
std::unique_ptr<stage> make_real_stage(std::string transport);

}  // namespace odeon::scenario
