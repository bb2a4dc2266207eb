#pragma once

// HDF5's handles, errors and types.

#include <hdf5.h>

#include <mutex>
#include <utility>

#include "odeon/fabric/error.hpp"
#include "select/layout.hpp"

namespace odeon::io::detail {

/// Throws what the calling thread's last call of HDF5 has reported.
[[noreturn]] void throw_hdf5_failure();

template <class T>
T sure(T outcome) {
  if (outcome < 0) throw_hdf5_failure();
  return outcome;
}

/// Every use of HDF5 is inside one of these. It keeps Odeon's other threads out, since the library
/// may not be thread-safe, and keeps HDF5 from printing the calling thread's errors.
class hdf5_scope {
 public:
  hdf5_scope();
  hdf5_scope(const hdf5_scope&) = delete;
  hdf5_scope& operator=(const hdf5_scope&) = delete;
  ~hdf5_scope() { H5Eset_auto2(H5E_DEFAULT, printer_, argument_); }

 private:
  std::lock_guard<std::recursive_mutex> guard_;
  H5E_auto2_t printer_ = nullptr;
  void* argument_ = nullptr;
};

/// Owns an identifier of any kind.
class handle {
 public:
  handle() noexcept = default;
  /// Throws for the result of a call that failed.
  explicit handle(hid_t id) : id_{sure(id)} {}
  handle(handle&& other) noexcept : id_{std::exchange(other.id_, H5I_INVALID_HID)} {}
  handle& operator=(handle other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  [[nodiscard]] bool is_open() const noexcept { return id_ >= 0; }
  operator hid_t() const noexcept { return id_; }
  [[nodiscard]] hid_t release() noexcept { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

hid_t hdf5_type(const encoding& format);

using hdf5_dims = std::vector<hsize_t>;

hdf5_dims to_hdf5(const dims& numbers);
handle space_of(const dims& shape);

}  // namespace odeon::io::detail
