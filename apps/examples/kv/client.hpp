#pragma once

#include <memory>
#include <odeon/odeon.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "messages.hpp"
#include "records.hpp"

namespace kv {

/// A way to a store, which belongs to the persona that made it. It connects when it is first used,
/// and again after a loss. Copies share one connection.
///
/// The operations that wait together go as one message, which is sent again until it is answered or
/// `patience` has passed. Each takes effect once, and the puts and dels of a key do so in the
/// order of their calls. One that fails may have taken effect.
class client {
 public:
  static constexpr std::chrono::seconds patience{60};

  /// The addresses are as for `runtime::connect`.
  client(odeon::runtime& rt, std::string addresses);

  /// These three copy their arguments, and throw as `check_sizes` does.
  odeon::future<> put(std::string_view key, std::string_view value);
  odeon::future<std::optional<std::string>> get(std::string_view key);
  /// Gives whether the key was there.
  odeon::future<bool> del(std::string_view key);

  odeon::future<census> count();
  /// As `odeon::server::transport`, or empty before the first answer.
  [[nodiscard]] std::string transport() const;

 private:
  class state;
  std::shared_ptr<state> state_;
};

}  // namespace kv
