#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "odeon/fabric/endpoint.hpp"
#include "odeon/qos/detail/engine/peer_link.hpp"

namespace odeon::detail {

/// A further endpoint, for external peers. The poller drives it, and sleeps on it too.
class extra_endpoint {
 public:
  [[nodiscard]] virtual fabric::endpoint& endpoint() const noexcept = 0;
  /// Returns whether anything moved.
  virtual bool poll() = 0;

 protected:
  ~extra_endpoint() = default;
};

/// Of some links, since they opened.
struct link_totals {
  void add(const peer_link& link) noexcept;

  std::uint64_t frames_sent = 0;
  std::uint64_t frames_received = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
};

/// A rank's links to other programs, and the endpoints that carry them. It belongs to the poller,
/// except where marked.
class external_links {
 public:
  /// How the error of `find` begins, for a server.
  static constexpr const char* no_server = "there is no link to the server that was ";

  // Any thread may call these three.

  /// Throws `errc::peer_lost` for a peer that has gone.
  [[nodiscard]] link_ref find(int number) const;
  /// In the order of their numbers.
  [[nodiscard]] std::vector<link_ref> all() const;
  /// Of links past and present.
  [[nodiscard]] link_totals totals() const;

  /// A number that no external peer has, nor has had for a long time.
  [[nodiscard]] int draw_number(bool is_client);
  void add(peer_link& link);
  void remove(const peer_link& link);

  /// Neither during `poll`.
  void add_endpoint(extra_endpoint& added);
  void remove_endpoint(extra_endpoint& removed);
  [[nodiscard]] std::span<fabric::endpoint* const> endpoints() const noexcept { return fabrics_; }
  /// Returns whether anything moved.
  bool poll() { return !polled_.empty() && poll_each(); }

 private:
  bool poll_each();

  std::vector<extra_endpoint*> polled_;
  std::vector<fabric::endpoint*> fabrics_;

  mutable std::mutex lock_;
  std::map<int, link_ref> links_;
  int last_number_ = 0;
  link_totals of_departed_;
};

}  // namespace odeon::detail
