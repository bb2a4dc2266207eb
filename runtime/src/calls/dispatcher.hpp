#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "calls/placed_calls.hpp"
#include "calls/suspended_posts.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/runtime/detail/calls/dist_table.hpp"
#include "odeon/runtime/detail/calls/remote_function.hpp"

namespace odeon::detail {

/// Runs incoming calls, in order. It belongs to the master persona.
///
/// A call that names a `dist` which is not made yet waits, and so do later calls from its rank.
/// Replies and collectives pass them, since `app` may need one before it makes that `dist`.
class dispatcher final : public call_server {
 public:
  dispatcher(runtime& rt, std::function<void(peer_link&, reader&)> on_collective,
             std::function<void(const peer_link&)> on_loss);

  /// Before the first frame.
  void attach(actor_rank& host) {
    host_ = &host;
    master_ = &host.master().core();
    placed_.attach(host);
    posts_.attach(host);
    host.net().set_handler(message_engine::any_call,
                           std::bind_front(&placed_calls::take, &placed_));
  }

  void serve(peer_link& from, fabric::bytes frame, bool charged) override;
  void on_loss(const peer_link& link) override;

  [[nodiscard]] dist_table& dists() noexcept { return dists_; }

  /// Any thread.
  [[nodiscard]] bool has_waiting_calls() const noexcept {
    return has_waiting_.load() || placed_.has_waiting();
  }
  [[nodiscard]] std::size_t count_suspended_posts() const noexcept { return posts_.count(); }
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  /// Returns the credit that is now due for `records`: none for those that wait.
  std::size_t run(peer_link& from, fabric::bytes records);
  /// Returns false if the call must wait.
  bool call(call_site& site, const qos::record& record);
  void take_replies(peer_link& from, fabric::bytes run, std::size_t value_size);
  void park(const peer_link& from, fabric::bytes record);
  void retry_waiting();

  runtime& rt_;
  actor_rank* host_ = nullptr;
  persona_core* master_ = nullptr;
  std::function<void(peer_link&, reader&)> on_collective_;
  std::function<void(const peer_link&)> on_loss_;
  std::span<const invoker> functions_;
  dist_table dists_;
  suspended_posts posts_;
  placed_calls placed_{rt_, dists_, posts_};
  /// Whole records, by their sender's rank. They keep their credit.
  std::map<int, std::vector<std::byte>> waiting_;
  std::atomic<bool> has_waiting_{false};
};

}  // namespace odeon::detail
