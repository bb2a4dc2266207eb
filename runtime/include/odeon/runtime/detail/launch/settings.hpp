#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "odeon/fabric/result.hpp"
#include "odeon/runtime/config.hpp"

namespace odeon::detail {

/// A file's buffers hold this many windows at worst: those being filled and written, the messages
/// in both directions with their descriptions, and compressed copies.
inline constexpr std::size_t windows_in_io_memory = 32;

/// One member of `config`, as flags, the environment and TOML files see it.
struct setting {
  std::string_view name;  ///< The TOML key.
  std::string_view kind;  ///< What the value is, for help: `SIZE`. Empty if its flag takes none.
  std::string_view help;
  /// The error says what was expected; the caller adds where the text came from.
  result<> (*parse)(config& into, std::string_view text);
  /// Text that `parse` turns into the same value.
  std::string (*show)(const config& from);

  [[nodiscard]] std::string flag() const;
  [[nodiscard]] std::string variable() const;

  /// Parses `text`. An error names `origin`, which is where the user wrote it.
  result<> assign(config& into, std::string_view text, std::string_view origin) const;
};

std::span<const setting> all_settings() noexcept;

/// Names the TOML file.
inline constexpr const char* config_variable = "ODEON_CONFIG";

/// `config::from_environment` without `validate`, for a caller that has flags still to apply.
/// `given` takes the names of those that the user has set.
result<config> read_settings(config defaults = {}, std::vector<std::string_view>* given = nullptr);

}  // namespace odeon::detail
