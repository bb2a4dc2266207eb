#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "odeon/fabric/error.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon::io::detail {

/// An error that can travel, or none.
struct fault {
  explicit operator bool() const noexcept { return code != errc{}; }
  [[nodiscard]] error as_error() const { return {code, text}; }

  /// Keeps the first, unless a later one is the first that is fatal.
  void add(const fault& other) {
    if (other && (!*this || (other.is_fatal && !is_fatal))) *this = other;
  }

  errc code{};
  std::string text{};
  /// Whether the file can no longer be committed.
  bool is_fatal = false;
};

template <class Inspector>
auto inspect(Inspector& visit, fault& it) {
  return visit(it.code, it.text, it.is_fatal);
}

inline fault fault_of(const error& cause, bool is_fatal) {
  return {cause.code(), cause.what(), is_fatal};
}

inline error on_rank(int rank, const error& cause) {
  return {cause.code(), fmt::format("on rank {}: {}", rank, cause.what())};
}

/// For a loss, only the loss: the call that met it is one of Odeon's own, and not the user's.
inline error without_inner_calls(const error& cause) {
  const std::string_view text = cause.what();
  if (cause.code() != errc::peer_lost || text.starts_with("lost rank ")) return cause;
  const std::size_t end = std::min(text.find(": lost rank "), text.rfind(": "));
  return end == text.npos ? cause : error{cause.code(), std::string{text.substr(end + 2)}};
}

inline error about_dataset(std::string_view name, const error& cause) {
  return {cause.code(), fmt::format("dataset {}: {}", fabric::in_quotes(name), cause.what())};
}

}  // namespace odeon::io::detail
