#pragma once

#include <memory>

#include "agent/joint_call.hpp"
#include "agent/loans.hpp"
#include "agent/names.hpp"
#include "agent/opening.hpp"

namespace odeon::io::detail {

/// The actor that a rank has for an open file. It runs the program's calls one after another, and
/// plans each round with the other ranks. The rank's aggregator then moves the data.
class agent {
 public:
  /// Any thread. It is a collective of that team.
  static void launch(const team& ranks, opening wanted, completion<file_core> done);

  agent(const agent&) = delete;
  agent& operator=(const agent&) = delete;
  ~agent();

  [[nodiscard]] name_table& names() noexcept { return names_; }
  /// Null is every dataset.
  task<> synchronize(const dataset* only, harvest& work);
  task<> flush(bool is_durable, harvest& work);
  task<> close(harvest& work);
  task<> move_alone(dataset& target, std::shared_ptr<const batch> work);

 private:
  struct birth;

  agent(const std::shared_ptr<file_state>& state, const team& ranks, const opening& wanted);

  static task<> live(std::shared_ptr<birth> given, team ranks);
  /// For a file that is still open when the job ends. Throws what the program has not been told.
  static task<> close_at_end(std::shared_ptr<file_state> state);
  task<> close_unattended(harvest& work);
  /// Starts a round once the last has landed. Gives what the call is to report.
  task<fault> begin_round(joint_call& own, harvest& work);
  task<> await_round();
  task<fault> commit_round(joint_call& own, bool is_durable, harvest& work);
  task<fault> commit(bool is_durable, fault own);
  task<> release();

  site here_;
  name_table names_{here_};
  loans loans_{here_};
  std::optional<future<fault>> moving_;
  /// A failed read, until a collective call has reported it.
  fault unreported_;
  /// The failure of the last call that had one.
  std::optional<error> reported_;
  bool may_stay_durable_;
  bool is_durable_;
  /// Since the last flush. Only this rank knows.
  bool has_written_alone_ = false;
  bool is_released_ = false;
};

}  // namespace odeon::io::detail
