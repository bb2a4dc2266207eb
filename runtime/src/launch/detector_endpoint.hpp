#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "odeon/fabric/endpoint.hpp"

namespace odeon::detail {

/// The addresses of a job's failure detectors, by rank, packed so that a silent peer costs little.
class address_book {
 public:
  void add(fabric::bytes address) {
    all_.insert(all_.end(), address.begin(), address.end());
    ends_.push_back(static_cast<std::uint32_t>(all_.size()));
  }

  void shrink_to_fit() {
    all_.shrink_to_fit();
    ends_.shrink_to_fit();
  }

  [[nodiscard]] fabric::bytes operator[](std::size_t rank) const noexcept {
    return fabric::bytes{all_}.first(ends_[rank]).subspan(rank == 0 ? 0 : ends_[rank - 1]);
  }

 private:
  std::vector<std::byte> all_;
  std::vector<std::uint32_t> ends_;
};

/// An endpoint that only a failure detector drives, so that it answers while the rank's workers
/// compute.
struct detector_endpoint {
  fabric::endpoint* endpoint = nullptr;
  std::shared_ptr<const address_book> addresses;
};

}  // namespace odeon::detail
