#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "odeon/fabric/clock.hpp"

namespace odeon::detail {

enum class activity : std::uint8_t {
  // These fill a thread's time, and do not overlap there.
  persona,
  actor,
  tasks,
  sleep,
  disk,
  writing_trace,
  // These take no time.
  send,
  receive,
  // These belong to no thread.
  stall,
  file,
};

/// Something that a rank has done. It begins and ends when it is made, on the machine's clock.
struct happening {
  /// A long name is cut.
  happening(activity kind, std::string_view title) noexcept;

  [[nodiscard]] std::string_view name() const noexcept { return {letters.data(), name_size}; }

  time_point start;
  time_point end;
  /// An actor's id, or a number that both ends of a link give the same frame. 0 is none.
  std::uint64_t id = 0;
  std::uint64_t bytes = 0;
  /// In a batch that is sent.
  std::uint32_t messages = 0;
  int peer = -1;
  activity what;
  std::uint8_t name_size;
  std::array<char, 46> letters{};
};

/// Takes what a rank does, for its trace and statistics. Any thread may call it.
class recorder {
 public:
  virtual void note(const happening& done) noexcept = 0;

 protected:
  ~recorder() = default;
};

/// Records its own lifetime. With a null recorder it costs two branches, and never calls
/// `describe`, which gives a `happening`.
class recorded {
 public:
  [[gnu::always_inline]] recorded(recorder* to, const auto& describe) noexcept : to_{to} {
    if (to_ != nullptr) [[unlikely]]
      open_.emplace(describe());
  }
  recorded(const recorded&) = delete;
  recorded& operator=(const recorded&) = delete;
  [[gnu::always_inline]] ~recorded() {
    if (to_ != nullptr) [[unlikely]]
      cut();
  }

  /// Records the time so far, and begins anew. Only with a recorder.
  void cut() noexcept;

 private:
  recorder* to_;
  std::optional<happening> open_;
};

}  // namespace odeon::detail
