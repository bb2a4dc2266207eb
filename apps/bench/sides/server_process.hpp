#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// A server on the first CPU that this process is allowed, which then takes the second. It must be
/// made before any thread starts, and is killed with this object or this process.
class server_process {
 public:
  explicit server_process(std::vector<std::string> words);
  server_process(const server_process&) = delete;
  server_process& operator=(const server_process&) = delete;
  ~server_process();

  /// Waits for a line of its output that has `mark`, and gives what follows that.
  std::string await(std::string_view mark);

 private:
  pid_t child_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> output_{nullptr, std::fclose};
};

}  // namespace bench
