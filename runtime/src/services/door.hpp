#pragma once

#include <optional>
#include <string>

#include "services/front.hpp"
#include "services/heartbeat.hpp"

namespace odeon::detail {

/// The front at which a rank admits clients. It belongs to the poller.
class door final : public front {
 public:
  door(service_desk& desk, std::unique_ptr<fabric::endpoint> opened,
       const std::optional<qos::job_key>& key)
      : front{desk, std::move(opened)}, key_{key} {}

  /// Accepts no more clients and no more requests.
  void stop_accepting(const error& cause);
  /// Ends the links of the clients for which nothing is under way, or else of all.
  void dismiss_clients(const error& cause, bool only_idle);

 private:
  class caller;

  void on_accepted(fabric::peer_id peer) override;
  /// What departed clients have left in mailboxes counts as the clients that it would fill.
  [[nodiscard]] std::size_t places_taken();

  std::optional<qos::job_key> key_;
  /// Their messages keep them alive.
  std::vector<std::weak_ptr<external_peer>> departed_;
  heartbeat heartbeat_{desk(), endpoint()};
};

}  // namespace odeon::detail
