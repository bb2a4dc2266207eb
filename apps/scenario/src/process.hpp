#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "value.hpp"

namespace odeon::scenario {

/// One end of a socket that carries values.
class line {
 public:
  explicit line(int descriptor) noexcept : descriptor_{descriptor} {}
  line(const line&) = delete;
  line& operator=(const line&) = delete;
  ~line();

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

  /// What does not fit waits for `push`, unless this `may_block`. What a closed line is given is
  /// lost.
  void send(const value& next, bool may_block);
  void push(bool may_block);
  [[nodiscard]] bool has_unsent() const noexcept { return !unsent_.empty(); }

  /// Nothing if none has come whole, or if it `may_block` once the other end has closed.
  std::optional<value> receive(bool may_block);
  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }

 private:
  int descriptor_;
  std::string unsent_;
  std::string arrived_;
  std::size_t taken_ = 0;
  bool has_ended_ = false;
};

/// A copy of this process, which is killed when this object or this process ends.
class child {
 public:
  /// The copy runs `body` with its end of the line, and exits with what that gives.
  explicit child(const std::function<int(line&)>& body);
  child(const child&) = delete;
  child& operator=(const child&) = delete;
  ~child();

  [[nodiscard]] line& talk() noexcept { return *line_; }
  void signal(int number) const;
  /// As by SIGSTOP. It has stopped once this returns.
  void stop() const;
  /// Waits for its end. Gives its status, or minus the signal that killed it.
  int reap();

 private:
  pid_t id_ = -1;
  std::optional<int> status_;
  std::optional<line> line_;
};

/// Such as "SIGSEGV".
std::string signal_name(int number);

}  // namespace odeon::scenario
