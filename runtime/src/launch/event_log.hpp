#pragma once

#include <memory>
#include <string_view>

#include "odeon/runtime/config.hpp"
#include "odeon/runtime/services.hpp"

namespace spdlog {
class logger;
}

namespace odeon::detail {

/// One rank's lines on standard error. Any thread may call it.
class event_log {
 public:
  event_log(const config& settings, int rank);

  /// Each call gives exactly one line, whatever the text holds. A negative peer is none.
  void write(log_level level, int peer, std::string_view text) const;

 private:
  int rank_;
  bool is_json_;
  std::shared_ptr<spdlog::logger> lines_;
};

}  // namespace odeon::detail
