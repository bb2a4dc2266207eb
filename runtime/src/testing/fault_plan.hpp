#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "odeon/fabric/fault_filter.hpp"
#include "odeon/runtime/faults.hpp"
#include "rank/fault_source.hpp"

namespace odeon::detail {

/// The rules behind a `testing::faults`, and their decision on each packet and write. Any thread
/// may call it.
class fault_plan final : public fault_source {
 public:
  fault_plan(int ranks, std::uint64_t seed, bool datagrams, duration jitter);

  static fault_plan& of(const testing::faults& handle) noexcept { return *handle.plan_; }

  [[nodiscard]] bool has_datagrams() const noexcept override { return datagrams_; }
  [[nodiscard]] bool has_cuts();
  /// Of all passages so far.
  [[nodiscard]] std::uint64_t digest();

  [[nodiscard]] std::shared_ptr<fabric::fault_filter> filter_for(int rank, bool is_detector,
                                                                 const clock& time) override {
    return std::make_shared<tap>(*this, rank, is_detector, time);
  }
  void introduce(int rank, fabric::bytes address) override;
  [[nodiscard]] std::shared_ptr<disk_gate> gate_for(int rank) override;

  /// The filter of one of a rank's endpoints.
  class tap final : public fabric::fault_filter {
   public:
    tap(fault_plan& plan, int rank, bool is_detector, const clock& time,
        std::function<void(time_point)> wake = {})
        : plan_{plan},
          rank_{rank},
          is_detector_{is_detector},
          time_{time},
          wake_{std::move(wake)} {}

    fate judge(const outgoing& next) override;
    bool is_cut(std::uint64_t to) override;
    void wake_at(time_point due) override {
      if (wake_) wake_(due);
    }

   private:
    fault_plan& plan_;
    int rank_;
    bool is_detector_;
    const clock& time_;
    std::function<void(time_point)> wake_;
  };

 private:
  friend class testing::faults;

  struct counted_drop {
    std::uint64_t left;
    testing::traffic kind;
    testing::links where;
  };

  struct disk {
    /// Each counts down to a failure.
    std::vector<std::uint64_t> writes_left;
    std::optional<std::uint64_t> room;
  };

  /// These are called under the lock.
  [[nodiscard]] bool is_cut(int from, int to) const;
  [[nodiscard]] fabric::sim_faults chances_for(const testing::passage& next) const;
  bool is_counted_out(const testing::passage& next);
  fabric::fault_filter::fate decide(testing::passage next, bool is_datagram);
  void admit(int rank, bool is_write, std::uint64_t growth);

  const int ranks_;
  const std::uint64_t seed_;
  const bool datagrams_;
  const duration jitter_;

  std::mutex lock_;
  /// The last that covers a link counts.
  std::vector<std::pair<testing::links, fabric::sim_faults>> chances_;
  std::vector<counted_drop> drops_;
  /// From and to, both sorted.
  std::vector<std::array<std::vector<int>, 2>> cuts_;
  std::vector<disk> disks_;
  std::function<void(const testing::passage&)> observer_;
  std::function<bool(const testing::passage&)> is_allowed_;

  std::unordered_map<std::uint64_t, int> rank_of_;
  /// By link, then by kind.
  std::map<std::pair<int, int>, std::array<std::uint64_t, 4>> counts_;
  std::uint64_t digest_ = 0;
};

}  // namespace odeon::detail
