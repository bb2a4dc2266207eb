#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "odeon/actors/detail/node.hpp"
#include "odeon/runtime/detail/reduction.hpp"

namespace odeon::detail {

/// Runs one team's collectives, by recursive doubling. Each is known by its place in the team's
/// sequence, and no pair of ranks exchanges more than one message each way in it. A failure goes
/// through the remaining steps in place of the value, so that nobody waits for ever.
///
/// It belongs to the master persona, except where marked.
class collectives {
 public:
  collectives(node& host, std::uint8_t id, lane which);

  /// Any thread.
  [[nodiscard]] node& host() const noexcept { return host_; }
  [[nodiscard]] bool on_master() const noexcept;
  void start(std::unique_ptr<reduction> operation);

  /// Takes a record, after the team's id.
  void on_message(connection& from, reader& in);

  /// Fails what is under way, and whatever starts later.
  void close();
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  struct step {
    int peer;
    bool sends;
    combine receives;
  };

  struct progress {
    std::uint64_t number;
    std::unique_ptr<reduction> operation;
    std::size_t step = 0;
    result<> status;
  };

  static std::vector<step> plan(int rank, int size);

  /// Returns whether the collective is over.
  bool advance(progress& state);
  void send(progress& state, int peer);
  void receive(progress& state, reader& in);
  static void finish(progress& state);

  node& host_;
  std::uint8_t id_;
  lane lane_;
  std::vector<step> steps_;
  std::uint64_t started_ = 0;
  bool closed_ = false;
  /// Sorted by number.
  std::vector<progress> under_way_;
  /// Messages that came before their step, by number and sender.
  std::map<std::pair<std::uint64_t, int>, fabric::buffer> early_;
};

}  // namespace odeon::detail
