#pragma once

#include <deque>
#include <map>
#include <memory>
#include <utility>

#include "move/mover.hpp"

namespace odeon::io::detail {

/// Reads a rank's windows and hands out their elements. It asks only about a window that it has,
/// and answers read requests in any order. So a rank that waits for room to send one never waits,
/// through others, for itself.
class window_reader {
 public:
  explicit window_reader(mover& work) noexcept : work_{work} {}

  /// The metadata owner has sent a window's chunks or bytes.
  void on_fetched(work_report& report);
  void on_loaded(const work_report& report);
  /// Throws `errc::malformed` for one that it has not asked for.
  void on_read_request(std::shared_ptr<const arrival> message);

  /// Does all that needs no further message.
  void advance();
  [[nodiscard]] bool is_done() const noexcept {
    return next_duty_ == work_.plan->duties.size() && windows_.empty();
  }

 private:
  struct held_window {
    std::shared_ptr<window> elements;
    bool is_loaded = false;
  };

  void begin(std::size_t duty);
  void load(std::size_t duty, std::vector<parcel> chunks);
  void mark_loaded(std::size_t duty);
  /// Gives true once all of the oldest window's ranks have their elements.
  bool hand_out(const duty& job, window& source);
  void grant(const arrival& read_request, const contribution& theirs, window& source);

  mover& work_;
  std::size_t next_duty_ = 0;
  /// By duty.
  std::map<std::size_t, held_window> windows_;

  /// The rest is about the oldest window. This counts its contributions.
  std::size_t next_to_ask_ = 0;
  std::uint64_t bytes_asked_ = 0;
  /// By rank and fragment.
  std::map<std::pair<int, std::uint64_t>, const contribution*> unanswered_;
  /// They wait for room on the channels.
  std::deque<std::pair<std::shared_ptr<const arrival>, const contribution*>> to_grant_;
};

}  // namespace odeon::io::detail
