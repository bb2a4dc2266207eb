#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "services/service_endpoint.hpp"

namespace odeon::detail {

/// What stands behind a `server`: its latest link, and the attempts at the next. It belongs to the
/// poller, except where marked. Only `server`s and its own timers keep it alive.
class dialer : public std::enable_shared_from_this<dialer> {
 public:
  using waiter = std::function<void(const result<std::shared_ptr<external_peer>>&)>;

  struct latest_link {
    std::shared_ptr<external_peer> link;
    std::uint64_t incarnation = 0;
  };

  // Any thread may call these, up to `close`.

  /// Throws for a list with an empty address.
  dialer(rank_services& services, std::string_view addresses);

  [[nodiscard]] rank_services& services() const noexcept { return services_; }
  [[nodiscard]] latest_link latest() const;

  /// The poller gives `then` a link that is open, or why none could be had before `limit`.
  void with_link(time_point limit, waiter then);
  void close();

 private:
  class call;
  struct prepared;

  void add(time_point limit, waiter then);
  void try_next();
  /// On a thread that may block.
  [[nodiscard]] prepared prepare(std::size_t turn, bool may_upgrade) const;
  void dial(prepared ready);
  void on_linked(const std::shared_ptr<external_peer>& link, std::uint64_t incarnation);
  void on_failure(const error& cause);

  rank_services& services_;
  std::string text_;
  std::vector<std::string> addresses_;
  std::vector<std::pair<time_point, waiter>> waiters_;
  /// Counts the attempts that failed. It picks the address.
  std::size_t turn_ = 0;
  /// How many numeric addresses the latest attempt has found, in all.
  std::size_t choices_ = 1;
  std::size_t failures_in_a_row_ = 0;
  bool is_trying_ = false;
  bool may_upgrade_ = true;
  bool is_closed_ = false;

  mutable std::mutex lock_;
  latest_link latest_;
};

}  // namespace odeon::detail
