#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "odeon/version.hpp"

namespace odeon {

/// Why an operation failed. The numbers cross the wire, so they never change.
enum class errc : std::uint8_t {
  invalid_argument = 1,  ///< A setting, address, rank or other argument is wrong.
  unavailable = 2,       ///< A transport, library or resource of the system cannot be had.
  peer_lost = 3,         ///< The peer has gone, or cannot be reached.
  overloaded = 4,        ///< The link is past its hard limit.
  too_large = 5,         ///< A message is larger than the limit, or than its receive buffer.
  malformed = 6,         ///< Bytes from a peer make no sense.
  refused = 7,           ///< A peer has another key, protocol version or binary.
  unknown_type = 8,      ///< A message holds a type that was not declared.
  exception = 9,         ///< A remote function, task or continuation threw.
  actor_error = 10,      ///< An actor answered with an error, or with another type.
  misuse = 11,           ///< The program broke a rule, such as waiting inside a callback.
  deadlock = 12,         ///< Every rank waits for something that cannot come.
  shutdown = 13,         ///< The endpoint, persona or runtime closed first.
  timed_out = 14,        ///< The time allowed has passed.
  cancelled = 15,        ///< The program asked for the operation to stop.
  out_of_bounds = 16,    ///< An access lies outside its allocation, region or buffer.
  out_of_memory = 17,    ///< There is no room for an allocation.
  io_failure = 18,       ///< A disk or a file does not do what was asked, or is damaged.
  not_found = 19,        ///< There is no file, dataset or other thing with that name.
  already_exists = 20,   ///< The name is taken.
};

/// The enumerator's name.
std::string_view to_string(errc code) noexcept;

/// A failure: a code for programs, and a text for people that names the operation and the peer.
class error : public std::runtime_error {
 public:
  error(errc code, const std::string& text) : std::runtime_error{text}, code_{code} {}

  [[nodiscard]] errc code() const noexcept { return code_; }

 private:
  errc code_;
};

namespace detail {

/// Aborts on a broken invariant, in release builds too.
[[noreturn]] void panic(const char* invariant) noexcept;

inline void check(bool holds, const char* invariant) noexcept {
  if (!holds) [[unlikely]]
    panic(invariant);
}

}  // namespace detail
}  // namespace odeon
