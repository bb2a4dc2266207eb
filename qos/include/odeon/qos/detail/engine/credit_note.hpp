#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "odeon/fabric/error.hpp"

namespace odeon::detail {

/// A link or a channel, as a message that came on it sees it. It may outlive its runtime, and then
/// does nothing. Any thread may call it.
class creditor {
 public:
  virtual ~creditor() = default;

  virtual void consumed(std::uint64_t cost) noexcept = 0;
  /// Only for a message with a receipt.
  virtual void handled(std::uint64_t /*receipt*/, bool /*was_delivered*/) noexcept {}
  /// No handler has finished a one-way message. Returns whether its sender is told.
  virtual bool return_unhandled(const error& /*cause*/) { return false; }
};

/// Returns a message's credit when it is destroyed.
class credit_note {
 public:
  credit_note(std::shared_ptr<creditor> to, std::uint64_t cost) noexcept
      : to_{std::move(to)}, cost_{cost} {}
  credit_note(credit_note&&) noexcept = default;
  credit_note& operator=(credit_note&& other) noexcept {
    std::swap(to_, other.to_);
    std::swap(cost_, other.cost_);
    return *this;
  }
  ~credit_note() {
    if (to_) to_->consumed(cost_);
  }

  [[nodiscard]] const std::shared_ptr<creditor>& to() const noexcept { return to_; }

 private:
  std::shared_ptr<creditor> to_;
  std::uint64_t cost_;
};

}  // namespace odeon::detail
