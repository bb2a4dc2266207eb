#pragma once

#include <functional>
#include <odeon/io.hpp>
#include <odeon/odeon.hpp>
#include <string>

/// A program that flushes a file again and again, and changes every kind of structure in between.
namespace odeon::test {

inline constexpr int history_steps = 4;

struct history {
  std::string path;
  io::storage* storage = nullptr;
  bool is_durable = false;
  /// Told of step 0 once the file is created, and of each other once it is flushed.
  std::function<void(int)> on_flushed{};
};

/// Collective. It closes the file and opens it again after step 2.
task<> write_history(runtime& rt, history wanted);

/// Collective. Opens what a failed run has left, and takes the steps that it lacks.
task<> finish_history(runtime& rt, std::string path);

/// What the file holds after that step, on any number of ranks.
std::string describe_history(int step);

}  // namespace odeon::test
