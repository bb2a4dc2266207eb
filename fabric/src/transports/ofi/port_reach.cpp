// Tells a peer that cannot be reached from one that only does not poll. libfabric answers "try
// again" for both, but a kernel accepts connections and acknowledges bytes without its process.

#include <poll.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

#include <algorithm>

#include "transports/ofi/port.hpp"
#include "transports/ofi/session.hpp"
#include "transports/tcp/socket_address.hpp"
#include "transports/tcp/sockets.hpp"

namespace odeon::fabric::ofi {
namespace {

/// The kernel would repeat an unanswered call ever more rarely.
constexpr duration longest_trial = std::chrono::seconds{1};

/// Calls the peer's listener as the provider does, to learn the error that the provider hides.
result<> try_to_connect(const std::string& address, path_check& check, time_point now) {
  if (check.has_connected) return {};
  int code = 0;
  if (!check.trial) {
    result<tcp::named_socket> call = tcp::connect_to(address, duration::max());
    if (!call) return call.error();
    check.trial = std::move(call->socket);
    check.trial_began = now;
    code = call->failure;
  }
  if (code == 0) code = tcp::take_error(check.trial);
  if (pollfd watched{check.trial.get(), POLLOUT, 0}; code == 0 && ::poll(&watched, 1, 0) <= 0) {
    if (now - check.trial_began > longest_trial) {
      check.trial = {};
    } else if (!check.path) {
      return check.path;
    }
    return tcp::path_failure(address, ETIMEDOUT);
  }
  if (code == 0) code = tcp::take_error(check.trial);
  check.trial = {};
  if (code != 0) return tcp::path_failure(address, code);
  check.has_connected = true;
  return {};
}

}  // namespace

std::optional<tcp::socket_address> port::ip_address_of(fi_addr_t address) const noexcept {
  const std::uint32_t format = info_->addr_format;
  if (format != FI_SOCKADDR && format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6)
    return std::nullopt;
  tcp::socket_address found;
  std::size_t size = sizeof found.storage;
  if (fi_av_lookup(addresses_.get(), address, found.get(), &size) != 0) return std::nullopt;
  return found;
}

std::optional<socket_end> port::own_tcp_end() const noexcept {
  sockaddr_storage here{};
  std::size_t size = sizeof here;
  if (!is_tcp() || fi_getname(&endpoint_->fid, &here, &size) != 0) return std::nullopt;
  return end_at(here);
}

std::optional<port::tcp_path> port::tcp_path_to(fi_addr_t address) const noexcept {
  const std::optional<socket_end> ours = own_tcp_end();
  const auto there = ours ? ip_address_of(address) : std::nullopt;
  const auto theirs = there ? end_at(there->storage) : std::nullopt;
  if (!theirs) return std::nullopt;
  return tcp_path{*ours, *theirs, *there};
}

int port::tcp_listener() const noexcept {
  const std::optional<socket_end> ours = own_tcp_end();
  return ours ? find_listener(*ours) : -1;
}

result<> port::check_path(session& to, duration quiet) {
  if (queue_failure_ != 0) return api_.failure("fi_cq_read", queue_failure_);
  if (receive_failure_ != 0) return api_.failure("fi_recv", receive_failure_);
  if (const std::optional<tcp_path> path = tcp_path_to(to.address))
    if (result<> open = check_tcp_path(*path, to, quiet); !open) return open;
  if (!to.may_be_rejected || to.send_failure == 0) return {};
  const std::optional<tcp::socket_address> there = ip_address_of(to.address);
  const error cause =
      api_.failure("fi_send to " + (there ? there->text() : "its address"), to.send_failure);
  const bool is_shortage = to.send_failure == -FI_EMFILE || to.send_failure == -FI_ENOMEM;
  return error{is_shortage ? errc::unavailable : errc::peer_lost, cause.what()};
}

result<> port::check_tcp_path(const tcp_path& path, session& to, duration quiet) {
  const time_point now = real_clock{}.now();
  // One list serves every session that waits, since it takes system calls for each descriptor.
  if (now >= connections_stale_at_) {
    connections_ = list_connections(quiet);
    connections_stale_at_ = now + quiet / 2;
  }
  const bool is_connecting = to.state != health::sound;
  if (!connections_) return is_connecting ? result<>{connections_.error()} : result<>{};
  bool is_open = false;
  for (const open_connection& each : *connections_) {
    if (!each.may_join(path.ours, path.theirs)) continue;
    if (each.is_unanswered) return tcp::path_failure(path.address.text(), ETIMEDOUT);
    // One that we accepted may be another process's, and proves nothing about our own calls.
    is_open |= each.remote == path.theirs || !is_connecting;
  }
  // A peer that computes gets no trial, which would only fill its listener's queue.
  if (is_open) return {};
  return try_to_connect(path.address.text(), *to.check, now);
}

}  // namespace odeon::fabric::ofi
