#pragma once

#include <utility>
#include <vector>

#include "odeon/actors/detail/scheduler/scheduler_settings.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {

/// Carries frames of calls from the poller to the master persona, in order.
class master_inbox final : inlet {
 public:
  master_inbox(persona_core& master, call_server& calls) : master_{master}, calls_{calls} {}

  /// The poller only.
  void add(peer_link& from, fabric::buffer&& frame, bool charged) {
    if (!from.attached.empty()) [[unlikely]] {
      post_attached(from, std::move(frame));
    } else if (master_.try_inlet(*this)) {
      direct_.emplace_back(from, std::move(frame), charged);
    } else if (charged) {
      // Two kinds of callback, since one that also held `charged` would not fit in a slot.
      post<true>(from, std::move(frame));
    } else {
      post<false>(from, std::move(frame));
    }
  }

 private:
  struct entry {
    entry(peer_link& link, fabric::buffer&& records, bool costs) noexcept
        : from{&link}, frame{std::move(records)}, charged{costs} {}

    peer_link* from;
    fabric::buffer frame;
    bool charged;
  };

  template <bool Charged>
  [[gnu::noinline]] void post(peer_link& from, fabric::buffer&& frame) {
    master_.post(
        [this, &from, frame = std::move(frame)]() { calls_.serve(from, frame.view(), Charged); });
  }

  [[gnu::noinline]] void post_attached(peer_link& from, fabric::buffer&& frame) {
    master_.post([this, &from, frame = std::move(frame),
                  attached = std::exchange(from.attached, {})]() mutable {
      calls_.serve_attached(from, frame.view(), std::move(attached));
    });
  }

  void serve() override {
    for (entry& each : direct_) {
      calls_.serve(*each.from, each.frame.view(), each.charged);
      each.frame = {};
    }
    direct_.clear();
  }

  persona_core& master_;
  call_server& calls_;
  /// What the master's own holder has polled. It belongs to the master.
  std::vector<entry> direct_;
};

}  // namespace odeon::detail
