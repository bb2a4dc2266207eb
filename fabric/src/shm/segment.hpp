#pragma once

#include <cstddef>
#include <memory>

#include "odeon/fabric/result.hpp"
#include "system.hpp"

namespace odeon::fabric::shm {

/// A file of zeros that has no name, and whose size nobody can change.
result<unique_fd> create_segment(std::size_t size);

/// A segment in this process's memory. Pages cost nothing until they are touched.
class mapping {
 public:
  /// Refuses a file that is shorter or could shrink, since touching it would raise SIGBUS.
  static result<mapping> open(const unique_fd& segment, std::size_t size);

  template <class T>
  [[nodiscard]] T& as() const noexcept {
    return *static_cast<T*>(start_.get());
  }

 private:
  struct unmap {
    std::size_t size;
    void operator()(void* start) const noexcept;
  };

  mapping(void* start, std::size_t size) noexcept : start_{start, unmap{size}} {}

  std::unique_ptr<void, unmap> start_;
};

}  // namespace odeon::fabric::shm
