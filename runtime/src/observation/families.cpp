#include "observation/families.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <cmath>
#include <limits>
#include <map>

namespace odeon::detail {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;

class family_list {
 public:
  explicit family_list(int rank) : rank_{"rank", std::to_string(rank)} {}

  /// Starts a family, to which the samples that follow belong.
  family_list& add(MetricType type, std::string_view name, std::string_view help) {
    families_.push_back({"odeon_" + std::string{name}, std::string{help}, type, {}});
    return *this;
  }

  family_list& sample(std::uint64_t value, const char* label = nullptr, std::string text = {}) {
    ClientMetric& added = blank_sample();
    if (label != nullptr) added.label.push_back({label, std::move(text)});
    added.counter.value = added.gauge.value = static_cast<double>(value);
    return *this;
  }

  void both_ways(std::uint64_t in, std::uint64_t out) {
    sample(in, "direction", "in").sample(out, "direction", "out");
  }

  ClientMetric& blank_sample() {
    ClientMetric& added = families_.back().metric.emplace_back();
    added.label.push_back(rank_);
    return added;
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer{}.Serialize(families_);
  }

 private:
  ClientMetric::Label rank_;
  std::vector<prometheus::MetricFamily> families_;
};

void add_totals(family_list& all, const rank_totals& totals) {
  constexpr MetricType counter = MetricType::Counter;
  all.add(counter, "frames_total", "Frames on all links; each holds one or more messages")
      .both_ways(totals.frames_received, totals.frames_sent);
  all.add(counter, "bytes_total", "Bytes of those frames")
      .both_ways(totals.bytes_received, totals.bytes_sent);
  all.add(counter, "client_messages_total", "Messages from and to clients")
      .both_ways(totals.messages_from_clients, totals.messages_to_clients);
  all.add(counter, "resends_total", "Messages that channels sent again").sample(totals.resends);
  all.add(counter, "clients_accepted_total", "Clients that were let in")
      .sample(totals.clients_accepted);
  all.add(counter, "clients_refused_total", "Connections that were turned away")
      .sample(totals.clients_refused);
}

void add_levels(family_list& all, const rank_status& status, std::size_t lost_ranks) {
  constexpr MetricType gauge = MetricType::Gauge;
  std::map<std::string, std::uint64_t> by_role{{"client", 0}, {"rank", 0}, {"server", 0}};
  std::uint64_t queued_in = 0;
  std::uint64_t queued_out = 0;
  for (const peer_status& each : status.peers) {
    ++by_role[each.role];
    queued_in += each.queued_in;
    queued_out += each.queued_out;
  }
  std::uint64_t on_channels = 0;
  for (const channel_status& each : status.channels) on_channels += each.queued_bytes;

  all.add(gauge, "peers", "Open links");
  for (const auto& [role, count] : by_role) all.sample(count, "role", role);
  all.add(gauge, "link_queue_bytes", "Bytes that their receiver has not finished with")
      .both_ways(queued_in, queued_out);
  all.add(gauge, "channels", "Open channels").sample(status.channels.size());
  all.add(gauge, "channel_queue_bytes", "Bytes that wait on those channels").sample(on_channels);
  all.add(gauge, "open_requests", "Requests of clients that have no answer yet")
      .sample(status.open_requests);
  all.add(gauge, "actors", "Living actors").sample(status.actors);
  all.add(gauge, "lost_ranks", "Ranks that this one knows to be dead").sample(lost_ranks);
  all.add(gauge, "listening", "1 if this rank accepts clients")
      .sample(status.listens_at.empty() ? 0 : 1);
  all.add(gauge, "draining", "1 once the service is stopping").sample(status.is_draining ? 1 : 0);
}

void add_latencies(family_list& all, const rank_status& status) {
  ClientMetric::Histogram& times = all.add(MetricType::Histogram, "request_duration_seconds",
                                           "From the arrival of a client's request to its answer")
                                       .blank_sample()
                                       .histogram;
  times.sample_sum = static_cast<double>(status.totals.request_nanoseconds) / 1e9;
  for (int power = 0; const std::uint64_t count : status.request_latencies) {
    times.sample_count += count;
    times.bucket.push_back({times.sample_count, std::ldexp(1.0, power++) / 1e6});
  }
  if (!times.bucket.empty())
    times.bucket.back().upper_bound = std::numeric_limits<double>::infinity();
}

}  // namespace

std::string metrics_text(const rank_status& status, std::size_t lost_ranks) {
  family_list all{status.rank};
  add_totals(all, status.totals);
  add_levels(all, status, lost_ranks);
  add_latencies(all, status);
  return all.text();
}

}  // namespace odeon::detail
