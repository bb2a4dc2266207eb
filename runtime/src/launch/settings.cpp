#include "odeon/runtime/detail/launch/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>

#include "launch/setting_values.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon {
namespace {

using detail::setting;
using detail::show_value;

template <auto Member>
constexpr setting describe(std::string_view name, std::string_view kind, std::string_view help) {
  return {
      name, kind, help,
      [](config& into, std::string_view text) { return detail::parse_value(text, into.*Member); },
      [](const config& from) { return show_value(from.*Member); }};
}

constexpr std::array table{
    describe<&config::workers>("workers", "COUNT",
                               "Worker threads in each rank; 0 is one for each of its cores"),
    describe<&config::scheduler>("scheduler", "MODE", "auto, floating, dedicated or manual"),
    describe<&config::transport>("transport", "NAME", "auto, shm, tcp or ofi:PROVIDER"),
    describe<&config::interface>("interface", "NAME",
                                 "The network interface or card between hosts"),
    describe<&config::bind>("bind", "BOOL", "Whether workers are bound to their cores"),
    describe<&config::soft_limit>("soft_limit", "SIZE",
                                  "Bytes outstanding on a link before its producers wait"),
    describe<&config::hard_limit>("hard_limit", "SIZE",
                                  "Bytes outstanding on a link past which operations fail"),
    describe<&config::max_message>("max_message", "SIZE",
                                   "The largest encoded call, reply or actor message"),
    describe<&config::global_memory>(
        "global_memory", "SIZE", "The most global memory of a rank; 0 is its share of the host's"),
    describe<&config::start_timeout>(
        "start_timeout", "DURATION",
        "How long ranks wait for each other to start; 0 is without end"),
    describe<&config::exit_grace>("exit_grace", "DURATION",
                                  "How long an actor may take to quit at the end of the job"),
    describe<&config::on_failure>("on_failure", "ACTION", "When a rank dies: abort or continue"),
    describe<&config::failure_timeout>("failure_timeout", "DURATION",
                                       "The silence after which a rank is dead; 0 is never"),
    describe<&config::io_aggregators>("io_aggregators", "COUNT",
                                      "Ranks that gather a file's data; 0 is one a NUMA node"),
    describe<&config::io_window>("io_window", "SIZE", "What an aggregator gathers for one write"),
    describe<&config::io_alignment>("io_alignment", "SIZE", "Where windows start in a file"),
    describe<&config::io_memory>("io_memory", "SIZE", "The most buffers of a rank for one file"),
    describe<&config::listen>("listen", "HOST:PORT", "Where a service accepts clients"),
    describe<&config::key_file>("key_file", "FILE", "The key of a service, from odeon keygen"),
    describe<&config::max_clients>("max_clients", "COUNT", "Clients that a rank serves at once"),
    describe<&config::client_message>("client_message", "SIZE",
                                      "The largest encoded message to or from a client"),
    describe<&config::client_queue>("client_queue", "SIZE",
                                    "Bytes that may wait for one client, or from it"),
    describe<&config::connect_timeout>("connect_timeout", "DURATION",
                                       "How long a client goes on trying to connect"),
    describe<&config::drain_timeout>("drain_timeout", "DURATION",
                                     "How long a service that stops waits for its requests"),
    describe<&config::log_level>("log_level", "LEVEL", "debug, info, warning or error"),
    describe<&config::log_format>("log_format", "FORMAT", "text or json"),
    describe<&config::metrics>("metrics", "HOST:PORT", "Where to serve metrics and health"),
    describe<&config::trace>("trace", "FILE", "Write a timeline of all ranks, for Perfetto"),
    describe<&config::trace_limit>("trace_limit", "SIZE", "The most that the timeline may take"),
    describe<&config::stats>("stats", "", "Log at the end where each rank's time went"),
};

// These bounds catch slips, such as a size without its unit.
constexpr int most_workers = 4096;
constexpr std::size_t smallest_limit = 1024;
constexpr duration longest_grace = std::chrono::hours{24};
constexpr duration shortest_timeout = std::chrono::milliseconds{10};

template <class T>
error out_of_range(std::string_view name, const T& value, std::string_view wanted) {
  return {errc::invalid_argument, fmt::format("the setting {} is {}, but must be {}", name,
                                              fabric::in_quotes(show_value(value)), wanted)};
}

result<> validate_io(const config& settings) {
  constexpr std::size_t smallest_alignment = 8;
  constexpr std::size_t largest_window = std::size_t{1} << 30;
  const std::size_t alignment = settings.io_alignment;
  if (settings.io_aggregators < 0)
    return out_of_range("io_aggregators", settings.io_aggregators, "0 or more");
  if (!std::has_single_bit(alignment) || alignment < smallest_alignment ||
      alignment > largest_window)
    return out_of_range("io_alignment", alignment,
                        fmt::format("a power of two from {} to {}", show_value(smallest_alignment),
                                    show_value(largest_window)));
  if (settings.io_window < alignment || settings.io_window > largest_window)
    return out_of_range("io_window", settings.io_window,
                        fmt::format("from io_alignment ({}) to {}", show_value(alignment),
                                    show_value(largest_window)));
  if (settings.io_memory / detail::windows_in_io_memory < alignment)
    return out_of_range("io_memory", settings.io_memory,
                        fmt::format("at least {} times io_alignment ({})",
                                    detail::windows_in_io_memory, show_value(alignment)));
  return {};
}

result<> validate_services(const config& settings) {
  constexpr std::size_t largest_queue = std::size_t{1} << 36;
  if (settings.max_clients < 1)
    return out_of_range("max_clients", settings.max_clients, "1 or more");
  for (const auto& [name, size] : {std::pair{"client_message", settings.client_message},
                                   std::pair{"client_queue", settings.client_queue}})
    if (size < smallest_limit || size > largest_queue)
      return out_of_range(
          name, size,
          fmt::format("from {} to {}", show_value(smallest_limit), show_value(largest_queue)));
  for (const auto& [name, time] : {std::pair{"connect_timeout", settings.connect_timeout},
                                   std::pair{"drain_timeout", settings.drain_timeout}})
    if (time < duration::zero() || time > longest_grace)
      return out_of_range(name, time, "from 0 to " + show_value(longest_grace));
  if (std::ranges::count(std::array{"debug", "info", "warning", "error"}, settings.log_level) == 0)
    return out_of_range("log_level", settings.log_level, "debug, info, warning or error");
  if (settings.log_format != "text" && settings.log_format != "json")
    return out_of_range("log_format", settings.log_format, "text or json");
  return {};
}

}  // namespace

std::span<const setting> detail::all_settings() noexcept {
  return table;
}

std::string setting::flag() const {
  std::string text = fmt::format("--{}", name);
  std::ranges::replace(text, '_', '-');
  return text;
}

std::string setting::variable() const {
  std::string text = "ODEON_";
  for (const char letter : name) text += static_cast<char>(std::toupper(letter));
  return text;
}

result<> setting::assign(config& into, std::string_view text, std::string_view origin) const {
  const result<> parsed = parse(into, text);
  if (parsed) return {};
  return error{errc::invalid_argument, fmt::format("{}: {}, not {}", origin, parsed.error().what(),
                                                   fabric::in_quotes(text))};
}

result<> config::validate() const {
  const std::string large_enough = "at least " + show_value(smallest_limit);
  if (workers < 0 || workers > most_workers)
    return out_of_range("workers", workers, fmt::format("from 0 to {}", most_workers));
  if (scheduler != "auto" && scheduler != "floating" && scheduler != "dedicated" &&
      scheduler != "manual")
    return out_of_range("scheduler", scheduler, "auto, floating, dedicated or manual");
  if (transport != "auto" && transport != "shm" && transport != "tcp" &&
      (!transport.starts_with("ofi:") || transport == "ofi:"))
    return out_of_range("transport", transport, "auto, shm, tcp or ofi:PROVIDER");
  if (soft_limit < smallest_limit) return out_of_range("soft_limit", soft_limit, large_enough);
  if (hard_limit < soft_limit)
    return out_of_range("hard_limit", hard_limit,
                        fmt::format("at least soft_limit ({})", show_value(soft_limit)));
  if (max_message < smallest_limit) return out_of_range("max_message", max_message, large_enough);
  if (global_memory != 0 && global_memory < smallest_limit)
    return out_of_range("global_memory", global_memory, "0 or " + large_enough);
  for (const auto& [name, time] :
       {std::pair{"start_timeout", start_timeout}, std::pair{"exit_grace", exit_grace}})
    if (time < duration::zero() || time > longest_grace)
      return out_of_range(name, time, "from 0 to " + show_value(longest_grace));
  if (on_failure != "abort" && on_failure != "continue")
    return out_of_range("on_failure", on_failure, "abort or continue");
  if (failure_timeout != duration::zero() &&
      (failure_timeout < shortest_timeout || failure_timeout > longest_grace))
    return out_of_range("failure_timeout", failure_timeout,
                        fmt::format("0, or from {} to {}", show_value(shortest_timeout),
                                    show_value(longest_grace)));
  if (trace_limit < smallest_limit) return out_of_range("trace_limit", trace_limit, large_enough);
  if (result<> valid = validate_services(*this); !valid) return valid;
  return validate_io(*this);
}

}  // namespace odeon
