#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

#include "odeon/personas/task.hpp"

namespace odeon::detail {

/// What a rank must finish when its job ends, such as the files that are still open. Any thread may
/// add and remove.
class closer_list {
 public:
  using closer = std::function<task<>()>;
  using key = std::uint64_t;

  key add(closer work);
  /// It is no mistake if that one has run.
  void remove(key added);

  /// On the master. Runs the closers side by side, since each may wait for other ranks, and then
  /// any that were added meanwhile. Throws the first failure once all have ended.
  task<> run();

 private:
  std::map<key, closer> take();

  std::mutex lock_;
  key next_ = 0;
  std::map<key, closer> waiting_;
};

}  // namespace odeon::detail
