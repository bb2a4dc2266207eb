#pragma once

#include <deque>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "move/mover.hpp"

namespace odeon::io::detail {

/// Fills a rank's windows and writes them. It asks for each fragment when it has room, and so never
/// has more than it can hold. The handlers throw `errc::malformed` for what it has not asked for.
class window_writer {
 public:
  explicit window_writer(mover& work) noexcept : work_{work} {}

  /// The message holds the fragment, or its place in the sender's staging buffer.
  void on_fragment(std::shared_ptr<const arrival> message);
  /// The oldest fragment has been copied from a staging buffer that this rank cannot map.
  void on_copied() noexcept { asked_.front().is_copying = false; }
  /// A window has been cut into chunks for the metadata owner.
  void on_packed(work_report& report);
  void on_written(const work_report& report) { at_disk_.erase(report.duty); }

  /// Does all that needs no further message.
  void advance();
  [[nodiscard]] bool is_done() const noexcept { return next_duty_ == work_.plan->duties.size(); }

 private:
  /// A fragment that has been asked for, and is not yet in its window.
  struct asked_fragment {
    memory_meter::charge room;
    std::shared_ptr<const arrival> answer{};
    std::shared_ptr<std::vector<std::byte>> copy{};
    bool is_copying = false;
  };

  /// Its rank, its share and its number.
  using fragment_key = std::tuple<int, std::uint32_t, std::uint64_t>;

  void ask_ahead();
  /// Each gives false if the fragment has not come yet.
  bool take(const contribution& next);
  bool take_staged(const contribution& theirs, asked_fragment& asked);
  void put(const contribution& theirs, fabric::bytes packed);
  void store();

  mover& work_;
  std::size_t next_duty_ = 0;
  /// That duty's window, and how many of its contributions are in it.
  std::shared_ptr<window> filling_;
  std::size_t taken_ = 0;
  /// By duty.
  std::map<std::size_t, std::shared_ptr<window>> at_disk_;

  std::size_t next_to_ask_ = 0;
  /// In the order in which they take effect.
  std::deque<asked_fragment> asked_;
  std::map<fragment_key, asked_fragment*> unanswered_;
  std::uint64_t bytes_asked_ = 0;
};

}  // namespace odeon::io::detail
