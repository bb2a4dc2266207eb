#pragma once

#include <cstdint>
#include <string>

#include "base/system.hpp"
#include "transports/transport.hpp"

/// Each ring has a Unix socket beside it, which carries the ring's segment, then doorbells, and
/// hangs up when either end has gone. Names are abstract, so there is no file to leave behind.
/// Nothing here blocks.
namespace odeon::fabric::shm {

enum class attempt : std::uint8_t { done, retry, failed };

/// The first record on a socket. The segment travels with it.
struct greeting {
  endpoint_id from = 0;
  endpoint_id to = 0;
  std::uint64_t bulk_bytes = 0;
};

/// Equal for processes that can reach each other's sockets: one boot, network namespace and user.
result<std::string> host_identity();

result<unique_fd> open_socket();
result<unique_fd> listen_as(endpoint_id id);

/// Fails if nobody listens there, or another user does.
[[nodiscard]] attempt connect_to(const unique_fd& socket, endpoint_id id);

/// The next connection from our own user, if there is one. If not, `errno` says why.
[[nodiscard]] unique_fd accept_from(const unique_fd& listener);

/// Whether a connection waits. `accept_from` fails for want of a descriptor even if none does.
[[nodiscard]] bool has_caller(const unique_fd& listener) noexcept;

[[nodiscard]] attempt send_greeting(const unique_fd& socket, greeting hello,
                                    const unique_fd& segment);
/// `segment` stays empty if none came, or this process has no descriptor left for it.
[[nodiscard]] attempt receive_greeting(const unique_fd& socket, greeting& hello,
                                       unique_fd& segment);

void ring_doorbell(const unique_fd& socket) noexcept;
void clear_doorbell(int socket) noexcept;

/// Shows as a hang-up at both ends, even while a forked child holds a copy.
void hang_up(const unique_fd& socket) noexcept;

}  // namespace odeon::fabric::shm
