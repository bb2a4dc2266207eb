#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

namespace odeon::io::detail {

/// Counts the buffers that a rank has for one file. Any thread may call it.
class memory_meter {
 public:
  /// Counts for as long as it lives.
  class charge {
   public:
    charge() noexcept = default;
    charge(std::shared_ptr<memory_meter> meter, std::uint64_t size) noexcept
        : meter_{std::move(meter)}, size_{size} {
      const std::uint64_t now = meter_->used_ += size;
      std::uint64_t peak = meter_->peak_;
      while (peak < now && !meter_->peak_.compare_exchange_weak(peak, now)) {
      }
    }
    charge(charge&&) noexcept = default;
    charge& operator=(charge&& other) noexcept {
      std::swap(meter_, other.meter_);
      std::swap(size_, other.size_);
      return *this;
    }
    ~charge() {
      if (meter_) meter_->used_ -= size_;
    }

    [[nodiscard]] std::uint64_t size() const noexcept { return size_; }

   private:
    std::shared_ptr<memory_meter> meter_;
    std::uint64_t size_ = 0;
  };

  [[nodiscard]] std::uint64_t peak() const noexcept { return peak_; }

 private:
  std::atomic<std::uint64_t> used_{0};
  std::atomic<std::uint64_t> peak_{0};
};

}  // namespace odeon::io::detail
