#include "launch/transport_choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "launch/setting_values.hpp"
#include "odeon/qos/ack_repair.hpp"
#include "odeon/runtime/detail/launch/nics.hpp"

namespace odeon::detail {
namespace {

using endpoint_handle = std::unique_ptr<fabric::endpoint>;

nic_names split(const std::string& words) {
  std::istringstream text{words};
  return {std::istream_iterator<std::string>{text}, {}};
}

std::string address_of(const fabric::endpoint& opened) {
  const fabric::bytes address = opened.address();
  return {reinterpret_cast<const char*>(address.data()), address.size()};
}

class chooser {
 public:
  chooser(meeting& talks, survey& ranks, const config& settings, const cpu_list& cpus,
          const endpoint_hooks& hooks)
      : talks_{talks}, ranks_{ranks}, settings_{settings}, cpus_{cpus}, hooks_{hooks} {}

  endpoint_handle choose() {
    const std::string& wanted = settings_.transport;
    if (wanted.starts_with("ofi:verbs")) return insist({"self", wanted}, offer_nics().mine);
    if (wanted != "auto") {
      // Only transports over IP have a loopback interface.
      const bool loopback = settings_.interface.empty() && ranks_.one_host &&
                            (wanted == "tcp" || wanted == "ofi:tcp" || wanted == "ofi:udp");
      return insist({"self", wanted}, {loopback ? "lo" : settings_.interface});
    }
    if (ranks_.one_host) return insist({"self", "shm"}, {""});
    if (const offer nics = offer_nics(); nics.everyone_has_one)
      if (endpoint_handle opened = try_verbs(nics.mine)) return opened;
    // A NIC's name means nothing to TCP.
    const bool names_nic = std::ranges::count(nics_, settings_.interface) != 0;
    return insist({"self", "shm", "tcp"}, {names_nic ? "" : settings_.interface});
  }

 private:
  struct offer {
    /// The interfaces to try, best first. There is at least one.
    nic_names mine;
    bool everyone_has_one = false;
  };

  offer offer_nics() {
    const std::vector<meeting::fields> offers = talks_.share(1, [&] {
      nics_ = active_nics();
      if (!settings_.interface.empty())
        return meeting::fields{
            std::ranges::count(nics_, settings_.interface) != 0 ? settings_.interface : ""};
      return meeting::fields{
          fmt::to_string(fmt::join(nearest_nics(locate_nics(nics_), cpus_), " "))};
    });
    const bool everyone = std::ranges::none_of(offers, [](auto& each) { return each[0].empty(); });
    if (!settings_.interface.empty() || nics_.empty()) return {{settings_.interface}, everyone};

    std::vector<nic_names> nearest;
    nearest.reserve(ranks_.local_ranks.size());
    for (const int rank : ranks_.local_ranks)
      nearest.push_back(split(offers[static_cast<std::size_t>(rank)][0]));
    // The others stay as spares: an active NIC does not open unless it also has an IP address.
    nic_names mine = nics_;
    const auto best = std::ranges::find(
        mine, share_out(nearest)[static_cast<std::size_t>(ranks_.shape.local_rank)]);
    std::ranges::rotate(mine, best);
    return {std::move(mine), everyone};
  }

  /// On the first of `interfaces` that opens. Otherwise gives the first one's error.
  [[nodiscard]] result<endpoint_handle> open(const std::vector<std::string>& transports,
                                             const nic_names& interfaces) const {
    fabric::endpoint_options options{
        .transports = transports,
        .interface = interfaces.front(),
        .max_message = largest_frame(settings_.max_message),
        // A rank that computes does not answer here, so only its failure detector's silence counts.
        .patience = duration::max(),
        .repair = qos::ack_repair,
        .faults = hooks_.faults,
        .as_datagrams = hooks_.as_datagrams,
        .reach_timeout = settings_.failure_timeout == duration::zero() ? duration::max()
                                                                       : settings_.failure_timeout,
        .on_shortage = hooks_.on_shortage,
        .tcp_by_address = true};
    result<endpoint_handle> first = fabric::endpoint::open(options);
    for (std::size_t spare = 1; !first && spare < interfaces.size(); ++spare) {
      options.interface = interfaces[spare];
      if (result<endpoint_handle> opened = fabric::endpoint::open(options)) return opened;
    }
    return first;
  }

  endpoint_handle insist(const std::vector<std::string>& transports, const nic_names& interfaces) {
    endpoint_handle opened;
    note_addresses(talks_.share(1, [&] {
      opened = open(transports, interfaces).value();
      return meeting::fields{address_of(*opened)};
    }));
    return opened;
  }

  /// Null unless it opens on every rank.
  endpoint_handle try_verbs(const nic_names& nics) {
    endpoint_handle opened;
    const std::vector<meeting::fields> outcomes = talks_.share(2, [&] {
      result<endpoint_handle> tried = open({"self", "shm", "ofi:verbs"}, nics);
      if (!tried) return meeting::fields{"", tried.error().what()};
      opened = std::move(*tried);
      return meeting::fields{address_of(*opened), ""};
    });
    const auto failed = std::ranges::find_if(outcomes, [](auto& each) { return each[0].empty(); });
    if (failed == outcomes.end()) {
      note_addresses(outcomes);
      return opened;
    }
    // The job would otherwise be many times slower than its hardware, with no hint why.
    if (talks_.rank() == 0)
      fmt::print(stderr, "odeon: using tcp, because the card of rank {} does not open: {}\n",
                 failed - outcomes.begin(), (*failed)[1]);
    return nullptr;
  }

  void note_addresses(const std::vector<meeting::fields>& by_rank) {
    for (std::size_t rank = 0; rank < by_rank.size(); ++rank) {
      const fabric::bytes address = std::as_bytes(std::span{by_rank[rank][0]});
      ranks_.job.members[rank].address.assign(address.begin(), address.end());
    }
  }

  meeting& talks_;
  survey& ranks_;
  const config& settings_;
  const cpu_list& cpus_;
  endpoint_hooks hooks_;
  nic_names nics_;
};

}  // namespace

endpoint_handle open_endpoint(meeting& talks, survey& ranks, const config& settings,
                              const cpu_list& cpus, const endpoint_hooks& hooks) {
  return chooser{talks, ranks, settings, cpus, hooks}.choose();
}

endpoint_handle open_detector_endpoint(meeting& talks, const survey& ranks, const config& settings,
                                       const fabric::endpoint& main, const endpoint_hooks& hooks,
                                       detector_endpoint& detection) {
  const std::string policy = fmt::format("on_failure {} and failure_timeout {}",
                                         settings.on_failure, show_value(settings.failure_timeout));
  endpoint_handle opened;
  const std::vector<meeting::fields> all = talks.share(2, [&] {
    fabric::endpoint_options options{.transports = {"shm"},
                                     .interface = main.interface(),
                                     .patience = duration::max(),
                                     .faults = hooks.faults,
                                     .on_shortage = hooks.on_shortage};
    if (!ranks.one_host &&
        (settings.failure_timeout != duration::zero() || settings.on_failure == "continue"))
      options.transports.emplace_back("ofi:udp");
    result<endpoint_handle> tried = fabric::endpoint::open(options);
    if (!tried)
      throw error{tried.error().code(),
                  fmt::format("cannot watch the other ranks: {}", tried.error().what())};
    opened = std::move(*tried);
    return meeting::fields{address_of(*opened), policy};
  });
  auto addresses = std::make_shared<address_book>();
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank][1] != all[0][1])
      throw error{errc::invalid_argument,
                  fmt::format("rank 0 has {}, but rank {} has {}", all[0][1], rank, all[rank][1])};
    addresses->add(std::as_bytes(std::span{all[rank][0]}));
  }
  addresses->shrink_to_fit();
  detection = {opened.get(), std::move(addresses)};
  return opened;
}

}  // namespace odeon::detail
