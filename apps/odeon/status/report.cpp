#include "report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "odeon/fabric/in_quotes.hpp"

namespace odeon {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(peer_status, peer, role, address, transport, bytes_sent,
                                   bytes_received, queued_out, queued_in)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(channel_status, peer, type, sent, received, resent, queued_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(rank_totals, frames_sent, frames_received, bytes_sent,
                                   bytes_received, resends, clients_accepted, clients_refused,
                                   messages_from_clients, messages_to_clients, request_nanoseconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(rank_status, rank, host, listens_at, is_draining, actors,
                                   open_requests, peers, channels, totals, request_latencies)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(published_status, name, rank)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(job_status, ranks, lost, silent, published)

}  // namespace odeon

namespace odeon::status {
namespace {

class table {
 public:
  table(std::string_view title, std::vector<std::string> headings)
      : title_{title}, rows_{std::move(headings)} {}

  template <class... Cells>
  void add(const Cells&... cells) {
    rows_.push_back({as_text(fmt::to_string(cells))...});
  }

  [[nodiscard]] std::string text() const {
    if (rows_.size() == 1) return fmt::format("{}\n  none\n", title_);
    std::vector<std::size_t> widths(rows_.front().size());
    for (const auto& row : rows_)
      for (std::size_t at = 0; at < row.size(); ++at)
        widths[at] = std::max(widths[at], std::min(row[at].size(), widest_column));
    std::string all = title_ + '\n';
    for (const auto& row : rows_) {
      for (std::size_t at = 0; at < row.size(); ++at)
        all += fmt::format("  {:<{}}", row[at], at + 1 < row.size() ? widths[at] : 0);
      all += '\n';
    }
    return all;
  }

 private:
  /// A longer cell moves only the rest of its own row.
  static constexpr std::size_t widest_column = 48;

  std::string title_;
  std::vector<std::vector<std::string>> rows_;
};

std::string show_bytes(std::uint64_t bytes) {
  constexpr std::array units{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  auto count = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; count >= 1000; count /= 1000) ++unit;
  return fmt::format("{:.{}f} {}", count, unit == 0 ? 0 : 1, units.at(unit));
}

std::string or_dash(const std::string& text) {
  return text.empty() ? "-" : text;
}

table ranks_of(const job_status& job) {
  table ranks{"Ranks",
              {"RANK", "STATE", "HOST", "LISTENS AT", "ACTORS", "CLIENTS", "OPEN REQUESTS", "SENT",
               "RECEIVED"}};
  for (const rank_status& each : job.ranks)
    ranks.add(each.rank, each.is_draining ? "draining" : "serving", each.host,
              or_dash(each.listens_at), each.actors,
              std::ranges::count(each.peers, "client", &peer_status::role), each.open_requests,
              show_bytes(each.totals.bytes_sent), show_bytes(each.totals.bytes_received));
  for (const int rank : job.silent) ranks.add(rank, "silent");
  for (const int rank : job.lost) ranks.add(rank, "lost");
  return ranks;
}

}  // namespace

std::string as_text(std::string_view foreign) {
  const auto is_plain = [](unsigned char letter) { return std::isprint(letter) != 0; };
  return std::ranges::all_of(foreign, is_plain) ? std::string{foreign} : fabric::in_quotes(foreign);
}

std::string as_tables(const job_status& job) {
  table actors{"Published actors", {"NAME", "RANK"}};
  for (const published_status& each : job.published) actors.add(each.name, each.rank);

  table clients{
      "Clients",
      {"RANK", "PEER", "ADDRESS", "TRANSPORT", "SENT", "RECEIVED", "QUEUED OUT", "QUEUED IN"}};
  table channels{"Channels", {"RANK", "PEER", "TYPE", "SENT", "RECEIVED", "RESENT", "QUEUED"}};
  for (const rank_status& own : job.ranks) {
    for (const peer_status& each : own.peers)
      if (each.role == "client")
        clients.add(own.rank, each.peer, or_dash(each.address), each.transport,
                    show_bytes(each.bytes_sent), show_bytes(each.bytes_received),
                    show_bytes(each.queued_out), show_bytes(each.queued_in));
    for (const channel_status& each : own.channels)
      channels.add(own.rank, each.peer, each.type, each.sent, each.received, each.resent,
                   show_bytes(each.queued_bytes));
  }
  return fmt::format("{}\n{}\n{}\n{}", ranks_of(job).text(), actors.text(), clients.text(),
                     channels.text());
}

std::string as_json(const job_status& job) {
  return nlohmann::json(job).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace odeon::status
