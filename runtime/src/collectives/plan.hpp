#pragma once

#include <vector>

#include "odeon/runtime/detail/collectives/collective.hpp"

namespace odeon::detail {

/// Whom one member of a team talks to in a collective, by recursive doubling. The members beyond a
/// power of two are folded into their neighbours first, and told at the end. Lower ranks always
/// stand on the left, so every member computes the same bits.
///
/// Every kind of collective takes the same steps, so members that disagree still meet and find out.
/// No pair exchanges more than one message each way.
class plan {
 public:
  struct step {
    int peer;
    bool sends;
    combine receives;
  };

  plan(int rank, int size);

  [[nodiscard]] const std::vector<step>& steps() const noexcept { return steps_; }

  /// Whether the message from one member to another holds a value, or only the signature.
  [[nodiscard]] bool carries(const collective_signature& call, int from, int to) const noexcept {
    if (has_root(call.kind)) return carries_for_root(call, from, to);
    return call.kind != collective_kind::barrier && call.kind != collective_kind::alltoallv;
  }

  /// Whether a routed part for `goal` goes in the message from one member to another.
  [[nodiscard]] bool leads_to(int from, int to, int goal) const noexcept;

 private:
  [[nodiscard]] bool carries_for_root(const collective_signature& call, int from,
                                      int to) const noexcept;
  [[nodiscard]] bool folded(int rank) const noexcept { return rank < 2 * pairs_ && rank % 2 == 0; }
  /// A place in the doubling, which a folded member shares with its neighbour.
  [[nodiscard]] int seat(int rank) const noexcept {
    return rank < 2 * pairs_ ? rank / 2 : rank - pairs_;
  }

  int pairs_;
  std::vector<step> steps_;
};

}  // namespace odeon::detail
