#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "odeon/io/detail/file/operations.hpp"

namespace odeon::io::detail {

/// The outcome that some reads or writes share. Any thread may call it.
class landing {
 public:
  landing() = default;
  explicit landing(result<> known) : outcome_{std::move(known)} {}

  void notify(completion<void> done);
  /// Only the first counts.
  void land(const result<>& outcome);
  /// Whether anybody has asked for the outcome.
  [[nodiscard]] bool is_heard() const noexcept { return is_heard_; }

 private:
  std::atomic<bool> is_heard_{false};
  std::mutex lock_;
  std::optional<result<>> outcome_;
  std::vector<completion<void>> waiting_;
};

}  // namespace odeon::io::detail
