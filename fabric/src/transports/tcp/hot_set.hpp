#pragma once

#include <array>
#include <cstdint>

namespace odeon::fabric::tcp {

/// Knows which connections have brought bytes lately. While those are one or two, reading them
/// saves asking epoll first. Time is counted in polls, each of which then costs a system call.
template <class Source>
class hot_set {
 public:
  /// How long anything stays warm: a millisecond or more, which outlasts most round trips.
  static constexpr std::uint32_t warm_polls = 4096;

  struct member {
    Source* source = nullptr;
    std::uint32_t polls_left = 0;
  };

  /// Counts a poll.
  void age() noexcept {
    if (crowded_polls_ != 0) --crowded_polls_;
    for (member& each : members_)
      if (each.source != nullptr && --each.polls_left == 0) each = {};
  }

  void note(Source& source) noexcept {
    const bool is_first =
        members_[0].source == &source ||
        (members_[1].source != &source && members_[0].polls_left <= members_[1].polls_left);
    member& place = members_[is_first ? 0 : 1];
    if (place.source != nullptr && place.source != &source) crowded_polls_ = crowd_polls;
    place = {&source, warm_polls};
  }

  void remove(const Source& source) noexcept {
    for (member& each : members_)
      if (each.source == &source) each = {};
  }

  /// Whether the members are all that speak.
  [[nodiscard]] bool is_enough() const noexcept {
    return crowded_polls_ == 0 && (members_[0].source != nullptr || members_[1].source != nullptr);
  }
  /// A free place has no source.
  [[nodiscard]] const std::array<member, 2>& members() const noexcept { return members_; }

 private:
  /// How long epoll leads after a third connection has spoken.
  static constexpr std::uint32_t crowd_polls = 512;

  std::array<member, 2> members_{};
  std::uint32_t crowded_polls_ = 0;
};

}  // namespace odeon::fabric::tcp
