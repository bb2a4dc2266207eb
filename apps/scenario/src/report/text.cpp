#include "report/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <regex>
#include <sstream>

namespace odeon::scenario {
namespace {

constexpr std::size_t events_shown = 20;
constexpr std::size_t faults_shown = 20;

/// The text of "FILE:LINE", or nothing.
std::string source_at(const std::string& where) {
  const std::size_t colon = where.rfind(':');
  std::ifstream file{where.substr(0, colon)};
  std::string text;
  for (long left = std::strtol(where.c_str() + colon + 1, nullptr, 10); left > 0; --left)
    std::getline(file, text);
  text.erase(text.find_last_not_of(" \t\r") + 1);
  return text.erase(0, text.find_first_not_of(" \t"));
}

std::string indented(const std::string& text, std::string_view margin) {
  std::string all;
  std::istringstream lines{text};
  for (std::string each; std::getline(lines, each);) all += fmt::format("{}{}\n", margin, each);
  return all;
}

std::string show_event(const event& it, bool has_several_jobs) {
  std::string who = it.rank < 0 ? "" : fmt::format("rank {}", it.rank);
  if (it.to >= 0) who += fmt::format(" -> {}", it.to);
  if (has_several_jobs && it.job != 0) who = fmt::format("job {} {}", it.job, who);
  return fmt::format("{:>14}  {:<12} {}\n", show_time(it.time), who, it.text);
}

std::string replay_options(const run_options& options) {
  std::string words = fmt::format("--seed {}", options.seed);
  if (options.transport) words += " --real";
  if (options.transport.value_or("auto") != "auto")
    words += " --transport " + shell_word(*options.transport);
  if (options.timeout != run_options{}.timeout)
    words += fmt::format(" --timeout {}", options.timeout.count());
  if (options.only)
    words +=
        " --only " +
        shell_word(options.only->empty() ? "none" : fmt::to_string(fmt::join(*options.only, ",")));
  const std::string path = shell_word(options.path);
  return options.path.starts_with('-') ? words + " -- " + path : path + " " + words;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string valid =
      value::parse(value(text).dump(-1, ' ', false, value::error_handler_t::replace));
  // Those of C0, C1 and the two characters that XML lacks.
  static const std::regex control{"[^\n -~\x80-\xff]|\xc2[\x80-\x9f]|\xef\xbf[\xbe\xbf]"};
  std::ranges::replace(valid, '\t', ' ');
  return std::regex_replace(valid, control, "\xef\xbf\xbd");
}

std::string shell_word(const std::string& text) {
  // A match of the whole would recurse for each letter, and a list of faults can be long.
  static const std::regex special{"[^-\\w./:,+@]"};
  if (!text.empty() && !std::regex_search(text, special)) return text;
  return "'" + std::regex_replace(text, std::regex{"'"}, R"('\'')") + "'";
}

std::string show_time(std::int64_t nanoseconds) {
  const auto time = static_cast<double>(nanoseconds);
  return time < 1e9 ? fmt::format("{:.3f} ms", time / 1e6) : fmt::format("{:.6f} s", time / 1e9);
}

std::string headline(const run_options& options, const outcome& ended) {
  if (ended.end == verdict::could_not_run) return printable("ERROR " + options.path);
  std::string text = fmt::format("{} {}, seed {}, ", ended.end == verdict::passed ? "PASS" : "FAIL",
                                 options.path, options.seed);
  if (options.transport) text += "real ranks, ";
  if (!ended.digest.empty()) text += fmt::format("digest {}, ", ended.digest);
  return printable(text + fmt::format("{} assertion{} in {}", ended.assertions,
                                      ended.assertions == 1 ? "" : "s", show_time(ended.time)));
}

std::string explain(const run_options& options, const outcome& ended, const std::string& command) {
  std::string text;
  if (!ended.where.empty()) text = fmt::format("  {}: {}\n", ended.where, source_at(ended.where));
  text += indented(ended.message, ended.where.empty() ? "  " : "    ");
  if (ended.end == verdict::could_not_run) return printable(text);

  if (!ended.events.empty()) text += "  last events:\n";
  for (const event& each :
       std::span{ended.events}.last(std::min(ended.events.size(), events_shown)))
    text += show_event(each, ended.sizes.size() > 1);
  if (options.only) {
    text += fmt::format("  faults: {}\n", ended.faults.size());
    for (const injected_fault& each :
         std::span{ended.faults}.first(std::min(ended.faults.size(), faults_shown)))
      text += fmt::format("    {}\n", each.text);
  }
  return printable(text + fmt::format("  {}: {} {}\n", options.transport ? "run again" : "replay",
                                      command, replay_options(options)));
}

}  // namespace odeon::scenario
