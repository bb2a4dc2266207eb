#pragma once

#include <memory>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/fault_filter.hpp"
#include "odeon/runtime/detail/rank/disk_gate.hpp"

namespace odeon::detail {

/// Gives a real rank under test the faults of its endpoints and files. It outlives the rank.
class fault_source {
 public:
  /// Whether the ranks talk in datagrams, which may be lost.
  [[nodiscard]] virtual bool has_datagrams() const noexcept = 0;
  /// For the rank's main endpoint, or for that of its failure detector.
  [[nodiscard]] virtual std::shared_ptr<fabric::fault_filter> filter_for(int rank, bool is_detector,
                                                                         const clock& time) = 0;
  /// Names the rank behind an address. What is sent to any other endpoint passes untouched.
  virtual void introduce(int rank, fabric::bytes address) = 0;
  /// Each gate is for one life of a rank.
  [[nodiscard]] virtual std::shared_ptr<disk_gate> gate_for(int rank) = 0;

 protected:
  ~fault_source() = default;
};

}  // namespace odeon::detail
