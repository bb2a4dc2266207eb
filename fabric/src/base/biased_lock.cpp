#include "odeon/fabric/detail/base/biased_lock.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "odeon/fabric/error.hpp"

namespace odeon::detail {
namespace {

bool membarrier(int command) noexcept {
  return ::syscall(SYS_membarrier, command, 0, 0) == 0;
}

/// Asked as the library loads, because it takes milliseconds once there is a second thread.
const bool can_end_favour = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);

}  // namespace

inline bool biased_lock::admit() noexcept {
  const void* const self = this_thread();
  if (favourite_.load(std::memory_order_relaxed) != nullptr && chosen_ != self) [[unlikely]] {
    favourite_.store(nullptr);
    streak_ = 0;
    check(membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED), "the kernel fences a process's threads");
  }
  if (inside_.load(std::memory_order_acquire)) return false;
  by_favour_ = false;
  streak_ = last_ == self ? static_cast<std::uint16_t>(streak_ + 1) : 1;
  last_ = self;
  if (streak_ == streak_for_favour && can_end_favour && (chosen_ == nullptr || chosen_ == self)) {
    chosen_ = self;
    favourite_.store(self, std::memory_order_relaxed);
  }
  return true;
}

bool biased_lock::try_in_common() noexcept {
  if (!common_.try_lock()) return false;
  if (admit()) return true;
  common_.unlock();
  return false;
}

void biased_lock::lock_in_common() noexcept {
  common_.lock();
  for (spinner waiting; !admit();) waiting.pause();
}

}  // namespace odeon::detail
