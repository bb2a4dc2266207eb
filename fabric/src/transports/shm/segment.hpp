#pragma once

#include <cstddef>
#include <memory>

#include "base/system.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::fabric::shm {

/// A file of zeros in no file system, whose size nobody can change. `name` shows in `/proc`.
result<unique_fd> create_segment(std::size_t size, const char* name = "odeon");

/// A segment in this process's memory. Pages cost nothing until they are touched.
class mapping {
 public:
  /// Refuses a file that is shorter or could shrink, since touching it would raise SIGBUS.
  static result<mapping> open(const unique_fd& segment, std::size_t size);

  template <class T>
  [[nodiscard]] T& as() const noexcept {
    return *static_cast<T*>(start_.get());
  }

  /// Lets go of the segment, and leaves private zeros at the same addresses. Returns whether it
  /// could.
  [[nodiscard]] bool blank() const noexcept;

 private:
  struct unmap {
    std::size_t size;
    void operator()(void* start) const noexcept;
  };

  mapping(void* start, std::size_t size) noexcept : start_{start, unmap{size}} {}

  std::unique_ptr<void, unmap> start_;
};

}  // namespace odeon::fabric::shm
