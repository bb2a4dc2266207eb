#pragma once

#include <optional>
#include <string>

#include "services/heartbeat.hpp"
#include "services/service_endpoint.hpp"

namespace odeon::detail {

/// The service endpoint at which a rank admits clients. It belongs to the poller.
class client_listener final : public service_endpoint {
 public:
  client_listener(rank_services& services, std::unique_ptr<fabric::endpoint> opened,
                  const std::optional<qos::job_key>& key)
      : service_endpoint{services, std::move(opened)}, key_{key} {}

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
  heartbeat heartbeat_{services(), endpoint()};
};

}  // namespace odeon::detail
