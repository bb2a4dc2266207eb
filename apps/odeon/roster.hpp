#pragma once

#include <poll.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "exit_cause.hpp"
#include "odeon/runtime/detail/launch/launch_protocol.hpp"

namespace odeon::command {

/// The launcher's end of every rank's connection: it admits programs, serves their allgathers, and
/// tells the `exit_cause` of each that ends out of order. It never blocks.
class roster {
 public:
  roster(int size, exit_cause& outcome);

  void set_launcher_socket(int rank, detail::unique_fd launcher_socket);

  /// What to wait for before `serve` has work for that rank: its launcher socket, then its
  /// connection.
  [[nodiscard]] std::array<pollfd, 2> interests(int rank) const;

  /// Handles all that the rank has sent.
  void serve(int rank);

  /// The rank's process has ended, with a status from `waitpid`.
  void exited(int rank, int wait_status);

  /// Whether the job has ended without that rank, whose process may never end by itself.
  [[nodiscard]] bool is_written_off(int rank) const;
  /// The deaths that the job has outlived, in order.
  [[nodiscard]] const std::vector<exit_cause::failure>& deaths() const noexcept { return deaths_; }
  [[nodiscard]] bool anyone_finished() const;

  /// How long the job takes at most to end after `ask_to_stop`. Nothing, unless it is a service.
  [[nodiscard]] std::optional<duration> drain_limit() const;
  /// Tells the ranks that drain, now and as they come to.
  void ask_to_stop();

  /// The first non-zero status of a rank that had finished in order, or else 0.
  [[nodiscard]] int status() const noexcept { return status_; }

 private:
  enum class stage { outside, joined, finished, aborted, vanished };

  struct member {
    detail::unique_fd launcher_socket;
    std::optional<detail::launch::connection> line;
    stage now = stage::outside;
    /// A rank that is a script may run several programs in turn.
    int programs_finished = 0;
    std::optional<std::string> part;
    bool exited = false;
    bool may_die = false;
    bool is_written_off = false;
    /// Of its latest program.
    std::optional<duration> drain_limit;
  };

  member& at(int rank) { return members_[static_cast<std::size_t>(rank)]; }
  void admit(int rank, detail::launch::join_request request);
  void listen(int rank);
  void handle(int rank, detail::launch::message news);
  /// Names the ranks that have not given their part of the allgather.
  [[nodiscard]] std::string describe_latecomers() const;
  void complete_allgather();
  void refuse_hopeless_allgather();
  void report_leaving(int rank, int status, std::string_view how, bool certain);

  std::vector<member> members_;
  exit_cause& outcome_;
  int status_ = 0;
  bool is_stopping_ = false;
  std::vector<exit_cause::failure> deaths_;
};

}  // namespace odeon::command
