#include "launch/event_log.hpp"

#include <fmt/format.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "launch/json_text.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon::detail {
namespace {

/// In the order of `log_level`.
constexpr std::array spdlog_levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                   spdlog::level::err};

}  // namespace

event_log::event_log(const config& settings, int rank)
    : rank_{rank},
      is_json_{settings.log_format == "json"},
      lines_{std::make_shared<spdlog::logger>("odeon",
                                              std::make_shared<spdlog::sinks::stderr_sink_mt>())} {
  lines_->set_level(spdlog::level::from_str(settings.log_level));
  lines_->set_pattern(is_json_ ? R"({"time":"%Y-%m-%dT%H:%M:%S.%fZ","level":"%l",%v})"
                               : "%Y-%m-%dT%H:%M:%S.%fZ %l %v",
                      spdlog::pattern_time_type::utc);
}

void event_log::write(log_level level, int peer, std::string_view text) const {
  const spdlog::level::level_enum wanted = spdlog_levels.at(static_cast<std::size_t>(level));
  if (!lines_->should_log(wanted)) return;
  if (is_json_) {
    return lines_->log(wanted, R"("rank":{},"peer":{},"text":{})", rank_,
                       peer < 0 ? "null" : std::to_string(peer), json_text(text));
  }
  const bool is_plain =
      std::ranges::all_of(text, [](unsigned char letter) { return std::isprint(letter) != 0; });
  lines_->log(wanted, "rank {}{}: {}", rank_, peer < 0 ? "" : fmt::format(" peer {}", peer),
              is_plain ? std::string{text} : fabric::in_quotes(text));
}

}  // namespace odeon::detail
