#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "fuzz/script.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"

namespace odeon::fuzz {

/// A record, and what becomes of it. In a step, the body follows.
struct forgery {
  enum class way : std::uint8_t {
    replace,  ///< It takes the place of the honest record.
    precede,  ///< It comes in a frame of its own, before the frame that holds the honest one.
    omit,     ///< The honest record never comes.
    count
  };

  bool operator==(const forgery&) const = default;

  /// Counts the records of a job, in the order of their arrival at any rank.
  std::uint8_t number = 0;
  way how = way::replace;
  detail::lane lane = detail::lane::calls;
  std::uint32_t kind = 0;
  blob body;
};

/// Stands between the endpoints and the links of a simulated job, and changes the records that
/// arrive. A forged record thus finds the tokens, actors and collectives of an honest one. It must
/// outlive the job.
class wiretap {
 public:
  explicit wiretap(std::vector<forgery> forgeries) : forgeries_{std::move(forgeries)} {}

  /// Before the rank has polled. From then on it also ends a job that outlasts any honest one, as
  /// one does that waits for a record that was taken away.
  void attach(detail::actor_rank& host);

  /// The honest records so far, each as the forgery that would change nothing.
  [[nodiscard]] const std::vector<forgery>& heard() const noexcept { return heard_; }

 private:
  struct line {
    detail::actor_rank& host;
    fabric::completion_queue arrivals;
    /// The next sequence number of each peer.
    std::map<fabric::peer_id, std::uint32_t> sequences;
  };

  void listen(line& tapped, int looks_left);
  void pass_on(line& tapped, fabric::completion event);
  static void deliver(line& tapped, fabric::peer_id from, detail::lane which, bytes records);

  std::vector<forgery> forgeries_;
  std::vector<forgery> heard_;
  std::deque<line> lines_;
};

}  // namespace odeon::fuzz
