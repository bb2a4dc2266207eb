#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace odeon::detail {

/// Gives the call of the program that some collectives serve. Any thread may call it.
using call_name = std::function<std::string()>;

/// The calls of the program for which Odeon runs some of a team's collectives, so that a report of
/// deadlock names what the program wrote. Any thread may call it.
class call_names {
 public:
  /// For the collectives with the numbers from `first` to `last`, while somebody owns the name.
  void add(std::uint64_t first, std::uint64_t last, std::weak_ptr<const call_name> name) {
    const std::lock_guard guard{lock_};
    std::erase_if(entries_, [](const entry& each) { return each.name.expired(); });
    entries_.push_back({first, last, std::move(name)});
  }

  [[nodiscard]] std::optional<std::string> find(std::uint64_t number) const {
    const std::lock_guard guard{lock_};
    for (const entry& each : entries_)
      if (const auto name = each.name.lock(); name && each.first <= number && number <= each.last)
        return (*name)();
    return std::nullopt;
  }

 private:
  struct entry {
    std::uint64_t first;
    std::uint64_t last;
    std::weak_ptr<const call_name> name;
  };

  mutable std::mutex lock_;
  std::vector<entry> entries_;
};

}  // namespace odeon::detail
