#include "services/front_endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "life/rank.hpp"
#include "odeon/fabric/host_port.hpp"
#include "odeon/runtime/detail/cards.hpp"
#include "odeon/runtime/detail/key_file.hpp"

namespace odeon::detail {
namespace {

/// The cards that are worth a try.
card_names cards_for(const config& settings, const std::string& address) {
  const bool is_demanded = settings.transport == "ofi:verbs";
  if (!is_demanded && (settings.transport != "auto" || fabric::is_loopback(address))) return {};
  card_names cards = active_cards();
  if (is_demanded ? !settings.interface.empty() || cards.empty()
                  : std::ranges::count(cards, settings.interface) != 0)
    return {settings.interface};
  return cards;
}

std::unique_ptr<fabric::endpoint> open_front(const service_desk& desk,
                                             fabric::endpoint_options options, bool with_shm,
                                             const card_names& cards) {
  const config& settings = desk.settings();
  if (fabric::sim_network* const network = desk.parts().outside().simulated) {
    options.transports = {"sim"};
    options.network = network;
    return fabric::endpoint::open(options).value();
  }
  options.patience =
      settings.failure_timeout == duration::zero() ? duration::max() : settings.failure_timeout;
  options.transports = {"ofi:verbs", "tcp"};
  if (with_shm) options.transports.insert(options.transports.begin(), "shm");
  for (const std::string& card : cards) {
    options.interface = card;
    result<std::unique_ptr<fabric::endpoint>> opened = fabric::endpoint::open(options);
    if (opened || settings.transport == "ofi:verbs") return std::move(opened).value();
    desk.log().write(log_level::warning, -1,
                     fmt::format("the card {} does not open: {}", card, opened.error().what()));
  }
  std::erase(options.transports, "ofi:verbs");
  return fabric::endpoint::open(options).value();
}

}  // namespace

std::optional<qos::job_key> load_service_key(const service_desk& desk) {
  if (desk.settings().key_file.empty()) return std::nullopt;
  return read_key_file(desk.settings().key_file).value();
}

std::vector<std::string> resolve_service(const service_desk& desk, std::string_view address) {
  if (desk.parts().outside().simulated != nullptr) return {std::string{address}};
  return fabric::resolve(address).value();
}

std::unique_ptr<fabric::endpoint> open_server_endpoint(const service_desk& desk,
                                                       const std::string& numeric_address) {
  const config& settings = desk.settings();
  // The link's own limits come first, since they can tell the client why.
  const std::size_t most_waiting = 2 * (settings.client_queue + settings.client_message);
  return open_front(
      desk,
      {.interface = {},
       .max_message = largest_frame(std::min(settings.client_message, smallest_bulk_frame)),
       .max_backlog = most_waiting + bulk_options{}.max_memory,
       .guarded = true},
      true, cards_for(settings, numeric_address));
}

std::unique_ptr<fabric::endpoint> open_client_endpoint(const service_desk& desk,
                                                       const std::string& numeric_address,
                                                       bool may_upgrade) {
  const config& settings = desk.settings();
  return open_front(
      desk, {.interface = {}, .max_message = largest_frame(smallest_bulk_frame), .guarded = true},
      may_upgrade && !settings.transport.starts_with("ofi:"),
      may_upgrade ? cards_for(settings, numeric_address) : card_names{});
}

qos::detail::challenge draw_challenge(service_desk& desk) {
  qos::detail::challenge drawn{};
  if (desk.parts().outside().simulated == nullptr) {
    qos::fill_random(drawn);
  } else {
    std::ranges::generate(drawn, [&] { return static_cast<std::byte>(desk.parts().random()); });
  }
  return drawn;
}

}  // namespace odeon::detail
