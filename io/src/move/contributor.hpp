#pragma once

#include <deque>
#include <map>
#include <utility>

#include "move/mover.hpp"

namespace odeon::io::detail {

/// Answers the asks of other ranks about this rank's fragments. For a write it sends the fragment,
/// or leaves it in the staging buffer. For a read it sends a read request, and puts the elements
/// that come back into the program's memory. The handlers throw `errc::malformed` for what the
/// plan does not foresee.
class contributor {
 public:
  explicit contributor(mover& work) noexcept
      : work_{work}, asks_to_come_{work.plan->asks_expected} {}

  void on_ask(const arrival& ask);
  void on_taken(const arrival& taken) { work_.here.staging.give_back(place_in(taken).start); }
  void on_elements(const arrival& elements);

  /// Answers the asks that there is room for.
  void advance();
  [[nodiscard]] bool is_done() const noexcept {
    return asks_to_come_ == 0 && unanswered_.empty() && requested_.empty() &&
           work_.here.staging.empty();
  }

 private:
  /// Each gives false if it has no room.
  bool try_stage(const message_header& ask);
  bool try_send_fragment(const message_header& ask);
  bool try_request(const message_header& ask);

  mover& work_;
  std::size_t asks_to_come_;
  /// They wait for room.
  std::deque<message_header> unanswered_;
  /// The room for the elements of each read request, by share and fragment.
  std::map<std::pair<std::uint32_t, std::uint64_t>, memory_meter::charge> requested_;
  std::uint64_t bytes_requested_ = 0;
};

}  // namespace odeon::io::detail
