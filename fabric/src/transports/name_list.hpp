#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "transports/transport.hpp"

namespace odeon::fabric {

/// The contacts of a transport's peers, which have one size, end to end and by route.
class name_list {
 public:
  explicit name_list(std::size_t name_size) noexcept : name_size_{name_size} {}

  route add(bytes name) {
    if (free_.empty()) {
      names_.insert(names_.end(), name.begin(), name.end());
      return count_++;
    }
    const route way = free_.back();
    free_.pop_back();
    std::ranges::copy(name, names_.data() + way * name_size_);
    return way;
  }

  void remove(route way) { free_.push_back(way); }

  [[nodiscard]] bytes operator[](route way) const noexcept {
    return bytes{names_}.subspan(way * name_size_, name_size_);
  }

 private:
  std::size_t name_size_;
  route count_ = 0;
  std::vector<std::byte> names_;
  std::vector<route> free_;
};

}  // namespace odeon::fabric
