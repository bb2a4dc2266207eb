#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "file/file_state.hpp"
#include "odeon/runtime/runtime.hpp"
#include "site/arrival.hpp"

namespace odeon::io::detail {

/// The body of a message about a staging buffer.
struct staged_place {
  global_ptr<std::byte> start;
  std::uint64_t size;
};

/// Throws `errc::malformed`.
[[nodiscard]] staged_place place_in(const arrival& message);

/// Global memory in which a rank leaves fragments for the aggregators of its host. A message would
/// be copied four more times, and only while both ranks have a core. An aggregator owns it.
class staging_buffer {
 public:
  staging_buffer(runtime& rt, const file_state& file) noexcept : rt_{rt}, file_{file} {}
  staging_buffer(const staging_buffer&) = delete;
  staging_buffer& operator=(const staging_buffer&) = delete;
  ~staging_buffer();

  /// Nothing if it has no room, which is `capacity` in all.
  [[nodiscard]] std::optional<global_ptr<std::byte>> take(std::uint64_t size,
                                                          std::uint64_t capacity);
  /// Throws `errc::malformed` for a place that is not taken.
  void give_back(const global_ptr<std::byte>& place);
  [[nodiscard]] bool empty() const noexcept { return taken_.empty(); }

 private:
  runtime& rt_;
  const file_state& file_;
  global_ptr<std::byte> memory_;
  bool has_tried_ = false;
  /// By offset.
  std::map<std::uint64_t, memory_meter::charge> taken_;
};

}  // namespace odeon::io::detail
