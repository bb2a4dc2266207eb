#pragma once

#include <caf/actor.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "odeon/actors/message.hpp"
#include "odeon/personas/detail/futures/operation.hpp"

namespace odeon {

namespace detail {
class bulk_core;
}  // namespace detail

/// In bytes.
struct bulk_options {
  /// What is acknowledged at a time.
  std::size_t chunk = std::size_t{1} << 20;
  /// The most that may be on its way at once. One chunk always may.
  std::size_t max_memory = std::size_t{8} << 20;
};

/// In bytes.
struct bulk_progress {
  /// From the start of the data, with no gap, and known to be in the receiver's memory.
  std::uint64_t done = 0;
  /// At the receiver, 0 until the two ends have met.
  std::uint64_t total = 0;
};

ODEON_DETAIL_NAME_MESSAGE(bulk_progress, "odeon.bulk_progress")

/// One end of a bulk transfer, which borrows its memory until it has ended. This is a handle: any
/// thread may copy or call it while its runtime lives, and the transfer goes on without it.
///
/// Its waits complete as any operation does: see `runtime`. A deadline or a stop ends only the
/// wait.
class bulk_transfer {
 public:
  /// Transfers come from `runtime::send_bulk` and `runtime::receive_bulk`.
  explicit bulk_transfer(std::shared_ptr<detail::bulk_core> core) noexcept
      : core_{std::move(core)} {}
  // A move copies too, so that no handle is ever null.
  bulk_transfer(const bulk_transfer&) noexcept = default;
  bulk_transfer& operator=(const bulk_transfer&) noexcept = default;

  [[nodiscard]] bulk_progress progress() const;

  /// It answers `caf::get_atom` with the progress, takes an exit message for `cancel`, and ends
  /// with the transfer: normally, or with its error.
  [[nodiscard]] caf::actor actor() const;

  /// Both ends then fail with `errc::cancelled`, unless they are done first.
  void cancel() const;

  /// Gives the transfer's size, or why it failed. Either way, it has ended.
  template <class... Extra>
  auto done(Extra&&... extra) const {
    return reached(~std::uint64_t{0}, std::forward<Extra>(extra)...);
  }

  /// Gives the bytes that are done, once they are that many or the transfer has ended.
  template <class... Extra>
  auto reached(std::uint64_t bytes, Extra&&... extra) const {
    return detail::begin_operation(wait_start{this, bytes}, std::forward<Extra>(extra)...);
  }

 private:
  struct wait_start {
    template <class...>
    using value = std::uint64_t;
    void operator()(detail::completion<std::uint64_t> done, bool) const;
    [[nodiscard]] detail::operation_info about() const noexcept;
    const bulk_transfer* self;
    std::uint64_t bytes;
  };

  std::shared_ptr<detail::bulk_core> core_;
};

}  // namespace odeon
