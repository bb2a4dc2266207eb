// Reads settings from the TOML file and the environment.

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <vector>

#include "odeon/fabric/in_quotes.hpp"
#include "odeon/runtime/detail/launch/launch_protocol.hpp"
#include "odeon/runtime/detail/launch/settings.hpp"

namespace odeon {
namespace {

using detail::all_settings;
using detail::setting;

// Stops a wrong path, such as a device or a data file, from filling memory. It also bounds the
// stack, since toml++ recurses for each dot of a key.
constexpr std::size_t largest_file = std::size_t{32} << 10;

// Variables that are Odeon's, but not settings.
constexpr std::array<std::string_view, 4> other_variables{
    detail::config_variable, detail::launch::socket_variable, detail::launch::rank_variable,
    detail::launch::size_variable};

template <class Spelling>
error unknown_setting(std::string_view origin, std::string_view name, Spelling spelling) {
  std::vector<std::string> known;
  for (const setting& each : all_settings()) known.emplace_back(std::invoke(spelling, each));
  return {errc::invalid_argument, fmt::format("{}: {} is not a setting; there are {}", origin,
                                              fabric::in_quotes(name), fmt::join(known, ", "))};
}

result<std::string> read_file(std::string_view path) {
  const std::string action =
      fmt::format("{}: cannot read {}", detail::config_variable, fabric::in_quotes(path));
  const detail::unique_fd file{::open(std::string{path}.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return detail::system_failure(action);

  std::string text;
  std::array<char, 4096> block{};
  while (text.size() <= largest_file) {
    const ssize_t count = ::read(file.get(), block.data(), block.size());
    if (count == 0) return text;
    if (count > 0) text.append(block.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) return detail::system_failure(action);
  }
  return error{errc::invalid_argument, action + ": it is too large; the limit is 32 KiB"};
}

struct draft {
  result<> assign(const setting& which, std::string_view text, std::string_view origin) {
    if (given != nullptr) given->push_back(which.name);
    return which.assign(settings, text, origin);
  }

  config settings;
  std::vector<std::string_view>* given;
};

result<> apply_entry(draft& into, std::string_view path, const toml::key& key,
                     const toml::node& value) {
  const std::string line = fmt::format("{}:{}", path, key.source().begin.line);
  const auto found = std::ranges::find(all_settings(), key.str(), &setting::name);
  if (found == all_settings().end()) return unknown_setting(line, key.str(), &setting::name);

  const std::string origin = fmt::format("{}: {}", line, key.str());
  if (const auto* text = value.as_string()) return into.assign(*found, text->get(), origin);
  if (const auto* flag = value.as_boolean())
    return into.assign(*found, fmt::to_string(flag->get()), origin);
  if (const auto* number = value.as_integer())
    return into.assign(*found, fmt::to_string(number->get()), origin);
  return error{errc::invalid_argument, origin + ": expected a string, an integer or a boolean"};
}

result<> apply_file(draft& into, std::string_view path) {
  const result<std::string> text = read_file(path);
  if (!text) return text.error();
  try {
    for (const auto& [key, value] : toml::parse(*text))
      if (auto applied = apply_entry(into, path, key, value); !applied) return applied;
  } catch (const toml::parse_error& failure) {
    return error{errc::invalid_argument, fmt::format("{}:{}: {}", path, failure.source().begin.line,
                                                     failure.description())};
  }
  return {};
}

result<> apply_variable(draft& into, std::string_view entry) {
  const std::string_view name = entry.substr(0, entry.find('='));
  if (!name.starts_with("ODEON_") || std::ranges::count(other_variables, name) != 0) return {};
  const auto found = std::ranges::find(all_settings(), name, &setting::variable);
  if (found == all_settings().end())
    return unknown_setting("the environment", name, &setting::variable);
  return into.assign(*found, entry.substr(std::min(name.size() + 1, entry.size())), name);
}

}  // namespace

result<> config::set(std::string_view name, std::string_view value) {
  const auto found = std::ranges::find(all_settings(), name, &setting::name);
  if (found == all_settings().end()) return unknown_setting("settings", name, &setting::name);
  return found->assign(*this, value, name);
}

result<config> detail::read_settings(config defaults, std::vector<std::string_view>* given) {
  draft read{std::move(defaults), given};
  if (const char* path = std::getenv(config_variable); path != nullptr && *path != '\0')
    if (auto applied = apply_file(read, path); !applied) return applied.error();
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    if (auto applied = apply_variable(read, *entry); !applied) return applied.error();
  return read.settings;
}

result<config> config::from_environment() {
  return from_environment({});
}

result<config> config::from_environment(config defaults) {
  result<config> settings = detail::read_settings(std::move(defaults));
  if (!settings) return settings;
  if (auto valid = settings->validate(); !valid) return valid.error();
  return settings;
}

}  // namespace odeon
