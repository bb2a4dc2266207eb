#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "caf/parked_actor.hpp"
#include "odeon/actors/bulk_transfer.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::detail {

/// What stands behind the handles of one end of a bulk transfer: how far it has got, and who waits
/// for it. Its actor moves it on, and any thread may ask.
class bulk_core {
 public:
  bulk_core(progress_engine& engine, bool sends, int rank, parked_actor actor,
            const bulk_progress& first);
  bulk_core(const bulk_core&) = delete;
  bulk_core& operator=(const bulk_core&) = delete;
  /// Reports a failure that nobody has waited for.
  ~bulk_core();

  [[nodiscard]] bool sends() const noexcept { return sends_; }
  [[nodiscard]] operation_info about() const noexcept { return {engine_, "bulk transfer"}; }
  [[nodiscard]] const caf::actor& actor() const noexcept { return actor_.handle(); }
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bulk_progress progress() const;
  [[nodiscard]] bool has_ended() const;
  void wait(std::uint64_t bytes, completion<std::uint64_t> done);
  void cancel() const;

  void report(const bulk_progress& now);
  /// Only once its memory is free, and between its actor's turns. It ends that actor.
  void finish(const result<>& status);

 private:
  progress_engine* engine_;
  std::weak_ptr<progress_engine> weak_engine_;
  bool sends_;
  int rank_;
  parked_actor actor_;

  mutable spin_lock lock_;
  bulk_progress progress_;
  std::optional<result<>> ending_;
  bool is_ending_heard_ = false;
  /// Until it ends.
  std::shared_ptr<void> borrowed_ = borrow_from_caller();
  /// By the bytes that they wait for.
  std::multimap<std::uint64_t, completion<std::uint64_t>> waiters_;
};

}  // namespace odeon::detail
