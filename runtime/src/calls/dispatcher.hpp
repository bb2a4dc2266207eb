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
  void serve_attached(peer_link& from, fabric::bytes frame, attachment_list&& attached) override;
  void on_loss(const peer_link& link) override;

  [[nodiscard]] dist_table& dists() noexcept { return dists_; }

  /// Any thread.
  [[nodiscard]] bool has_waiting_calls() const noexcept {
    return has_waiting_.load() || placed_.has_waiting();
  }
  [[nodiscard]] std::size_t count_suspended_posts() const noexcept { return posts_.count(); }
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  /// Whole records, or one record with its attachments.
  struct waiting_calls {
    std::vector<std::byte> records;
    attachment_list attached;
  };

  /// Returns the credit that is now due for `records`: none for those that wait. `attached` is null
  /// unless they are one record that has some.
  std::size_t run(peer_link& from, fabric::bytes records, attachment_list* attached);
  /// As `run`, away from the fast path.
  std::size_t run_kept(peer_link& from, fabric::bytes records, attachment_list& attached);
  /// Returns false if the call must wait.
  bool call(call_site& site, const qos::record& record, std::span<const attachment> attached);
  void take_replies(peer_link& from, fabric::bytes run, std::size_t value_size);
  void park(const peer_link& from, fabric::bytes record, attachment_list* attached);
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
  /// By their sender's rank. They keep their credit.
  std::map<int, std::vector<waiting_calls>> waiting_;
  std::atomic<bool> has_waiting_{false};
};

}  // namespace odeon::detail
