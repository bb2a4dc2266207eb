#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "arrays/array_table.hpp"
#include "odeon/personas/task.hpp"

namespace odeon::detail {

struct element_move {
  std::uint64_t array;
  std::int64_t number;
  std::int64_t rank;
};

ODEON_MESSAGE(element_move, "odeon.element_move")

/// Why an element stays.
struct refused_move {
  element_move which;
  errc code;
  std::string why;
};

template <class Inspector>
auto inspect(Inspector& visit, refused_move& it) {
  return visit(it.which, it.code, it.why);
}

/// A round's steps. Each has ended on every rank before the next begins on any.
enum class move_step : std::uint8_t {
  shut,  ///< Messages to elements wait, and those on their way arrive.
  pack,  ///< Those that leave empty their mailboxes and send their states. All they sent arrives.
  turn,  ///< Every rank learns the new places, and sets the waiting messages aside.
  release,  ///< These go and arrive, so that no element's later ones overtake them.
  open,     ///< Messages flow again.
};

/// Moves elements in rounds, which rank 0 leads down the binomial tree of all ranks. Between rounds
/// every rank knows where every element is, so a message takes one hop and needs no number. It
/// belongs to the scheduler's persona.
class array_mover {
 public:
  array_mover(runtime& face, array_table& table) noexcept : face_{face}, table_{table} {}

  void close() noexcept;

  /// On rank 0: makes these moves in the next round that has none of their elements. Gives those
  /// that it could not.
  future<std::vector<refused_move>> request(std::vector<element_move> moves);
  /// One step, on this rank and those below it.
  task<std::vector<refused_move>> sweep(move_step step, std::vector<element_move> moves);

 private:
  struct move_request {
    std::vector<element_move> moves;
    completion<std::vector<refused_move>> done;
  };

  task<> lead_rounds();
  task<std::vector<refused_move>> lead_round(std::vector<element_move> moves);
  task<std::vector<refused_move>> pack(std::vector<element_move> moves);
  void turn(const std::vector<element_move>& moves);
  /// Completes when all that this rank has sent has reached its mailbox.
  task<> fence();

  runtime& face_;
  array_table& table_;
  std::deque<move_request> requests_;
  bool is_leading_ = false;
};

}  // namespace odeon::detail
