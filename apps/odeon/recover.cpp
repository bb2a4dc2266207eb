#include "odeon/io/recover.hpp"

#include <fmt/format.h>

#include "commands.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon::command {

int recover(const std::string& path) {
  const result<bool> was_cut_short = io::recover(path);
  if (!was_cut_short) {
    fmt::print(stderr, "odeon: {}\n", was_cut_short.error().what());
    return 1;
  }
  fmt::print("{}: {}\n", fabric::in_quotes(path),
             *was_cut_short ? "finished its last flush" : "nothing to recover");
  return 0;
}

}  // namespace odeon::command
