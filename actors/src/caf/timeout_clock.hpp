#pragma once

#include <atomic>
#include <caf/actor_clock.hpp>
#include <caf/fwd.hpp>
#include <caf/message_id.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <tuple>

#include "caf/young_timeouts.hpp"
#include "odeon/personas/detail/timers/timers.hpp"

namespace odeon::detail {

/// CAF's clock, on the scheduler's timers. Any thread may call it.
class actor_clock final : public caf::actor_clock {
 public:
  actor_clock(const clock& time, timers& schedule) : time_{time}, timers_{schedule} {}

  [[nodiscard]] time_point now() const noexcept override { return time_.now(); }

  void set_ordinary_timeout(time_point due, caf::abstract_actor* self, caf::atom_value type,
                            std::uint64_t id) override;
  void set_multi_timeout(time_point due, caf::abstract_actor* self, caf::atom_value type,
                         std::uint64_t id) override;
  void set_request_timeout(time_point due, caf::abstract_actor* self, caf::message_id id) override;
  void cancel_ordinary_timeout(caf::abstract_actor* self, caf::atom_value type) override;
  void cancel_request_timeout(caf::abstract_actor* self, caf::message_id id) override;
  void cancel_timeouts(caf::abstract_actor* self) override;
  void schedule_message(time_point due, caf::strong_actor_ptr receiver,
                        caf::mailbox_element_ptr content) override;
  void schedule_message(time_point due, caf::group target, caf::strong_actor_ptr sender,
                        caf::message content) override;
  void cancel_all() override;

  /// After the timers' horizon has been extended. The old one may have held the next sweep back.
  void resume_sweeps() {
    if (young_.is_in_use()) plan_sweep();
  }

  /// CAF never cancels a request's timeout when the answer comes, and each would hold memory and
  /// its actor until it was due. So the caller, who is about to run the actor, does.
  void cancel_answered(caf::scheduled_actor& actor) {
    if (young_.is_in_use() || indexed_.load(std::memory_order_relaxed) != 0)
      cancel_for_next_message(actor);
  }
  /// As the other form, for a caller that knows which response is next.
  void cancel_answered(caf::abstract_actor& actor, caf::message_id response) {
    if (young_.is_in_use() || indexed_.load(std::memory_order_relaxed) != 0)
      cancel_request_timeout(&actor, response);
  }

  /// Set before any actor runs. It is told of each request that times out.
  std::function<void(caf::actor_control_block& requester, caf::message_id)> on_request_timeout;

 private:
  enum class purpose : std::uint8_t { ordinary, multi, request };
  using key = std::tuple<caf::actor_id, purpose, std::uint64_t>;

  /// Replaces the timeout with the same key.
  void set(time_point due, const key& name, caf::strong_actor_ptr self,
           caf::mailbox_element_ptr message);
  void plan_sweep();
  void set_request_timer(time_point due, caf::abstract_actor& self, caf::message_id id);
  void cancel(const key& first, const key& last);
  void cancel_for_next_message(caf::scheduled_actor& actor);

  const clock& time_;
  timers& timers_;
  young_timeouts young_;
  std::atomic<time_point> last_sweep_{};
  std::mutex lock_;
  std::map<key, timers::id> index_;
  std::atomic<std::size_t> indexed_{0};
};

}  // namespace odeon::detail
