#pragma once

#include <cstddef>
#include <optional>

#include "base/system.hpp"
#include "transports/mesh/wire.hpp"
#include "transports/tcp/socket_address.hpp"

namespace odeon::fabric::mesh {

[[nodiscard]] contact contact_at(const tcp::socket_address& address) noexcept;
[[nodiscard]] tcp::socket_address address_of(const contact& listener) noexcept;
/// Nothing, unless those bytes are a contact.
[[nodiscard]] std::optional<contact> parse_contact(bytes encoded) noexcept;

/// For a socket that has sent nothing yet, and so takes all of it or none. Returns the `errno`,
/// which is `EAGAIN` while it connects, or 0.
int send_greeting(const unique_fd& socket, const greeting& words) noexcept;

/// Takes a greeting off a socket, and no byte after it.
class greeting_reader {
 public:
  /// Returns 0 once the greeting is whole, `EAGAIN` until then, and else the `errno` of the
  /// failure. A greeting that is not for `own_id` is `EPROTO`.
  int read(const unique_fd& socket, endpoint_id own_id) noexcept;

  [[nodiscard]] const greeting& words() const noexcept { return words_; }

 private:
  greeting words_;
  std::size_t size_ = 0;
};

}  // namespace odeon::fabric::mesh
