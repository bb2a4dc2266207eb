#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

#include "odeon/actors/detail/external/external_peers.hpp"
#include "transfers/bulk_table.hpp"
#include "transfers/channel_link.hpp"
#include "transfers/tag_table.hpp"

namespace odeon::detail {

class directory;
class scheduler;

/// A rank's channels, and where their messages go. Any thread may call it, except where marked.
class channel_router final : public channel_sink, transfer {
 public:
  using channel_policy = std::function<result<>(int rank, const qos::attributes& settings)>;

  channel_router(scheduler& pool, directory& actors);

  [[nodiscard]] scheduler& pool() const noexcept { return pool_; }
  [[nodiscard]] tag_table& tags() noexcept { return tags_; }
  [[nodiscard]] bulk_table& bulk() noexcept { return bulk_; }

  /// Whoever reads the types, or calls `admit`, shares the lock.
  [[nodiscard]] const qos::registry& types() const noexcept { return types_; }
  [[nodiscard]] std::shared_mutex& types_lock() noexcept { return types_lock_; }
  result<> admit(int rank, const qos::attributes& settings, std::uint64_t purpose) const;
  result<> add_type(qos::component added);
  void set_policy(channel_policy policy);

  /// Throws if the link is lost, and once this has closed.
  std::shared_ptr<channel_link> to(peer_link& link);
  [[nodiscard]] std::vector<std::shared_ptr<channel_link>> links() const;
  /// It opens on first use. Throws as `to` does, and for a rank that is not in the job.
  std::shared_ptr<channel_core> io_channel(int rank);

  /// Of all channels, past and present.
  [[nodiscard]] std::uint64_t resends() const;

  /// The rest are the poller's. `deliver` throws for a message that makes no sense.
  void read(peer_link& from, const fabric::completion& frame) noexcept override;
  void deliver_tagged(std::uint64_t label, int peer, fabric::buffer&& payload, credit_note&& credit,
                      std::uint64_t receipt) override {
    tags_.deliver(label, peer, std::move(payload), std::move(credit), receipt);
  }
  [[nodiscard]] bool is_idle(const peer_link& link) const override;
  void deliver(peer_link& from, std::shared_ptr<channel_core> channel, qos::channel_event& message);
  void lose(const peer_link& link) override;
  void close();

  /// Any thread.
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  void on_completion(fabric::completion& event) noexcept override;
  void deliver_to_actor(peer_link& from, credit_note credit, const qos::channel_event& message);

  scheduler& pool_;
  directory& actors_;
  tag_table tags_;
  bulk_table bulk_;

  std::shared_mutex types_lock_;
  qos::registry types_;
  channel_policy policy_;

  mutable spin_lock lock_;
  std::map<int, std::shared_ptr<channel_link>> links_;
  std::uint64_t resends_of_departed_ = 0;
  bool closed_ = false;

  std::mutex io_lock_;
  std::map<int, std::shared_ptr<channel_core>> io_channels_;
};

}  // namespace odeon::detail
