#pragma once

#include <caf/actor.hpp>
#include <memory>
#include <utility>

#include "odeon/actors/detail/transfers/subscriber.hpp"
#include "odeon/actors/message.hpp"
#include "odeon/personas/detail/futures/operation.hpp"
#include "odeon/qos/channel_set.hpp"

ODEON_DETAIL_NAME_MESSAGE(odeon::qos::channel_statistics, "odeon.channel_statistics")

namespace odeon {

namespace detail {
class channel_core;
}  // namespace detail

/// One end of a channel to another rank, on which both ends may send. This is a handle: any thread
/// may copy or call it while its runtime lives. The channel lasts until either end closes it, its
/// peer is lost or the job ends.
///
/// Its operations complete as any do: see `runtime`. The channel's QoS says when a send has.
class channel {
 public:
  /// Channels come from `runtime::open_channel` and `runtime::channels`.
  explicit channel(std::shared_ptr<detail::channel_core> core) noexcept : core_{std::move(core)} {}
  // A move copies too, so that no handle is ever null.
  channel(const channel&) noexcept = default;
  channel& operator=(const channel&) noexcept = default;

  [[nodiscard]] int peer() const noexcept;
  /// With every default filled in.
  [[nodiscard]] const qos::attributes& attributes() const noexcept;
  /// Of this end. They stay readable once it has closed.
  [[nodiscard]] qos::channel_statistics statistics() const;

  /// It answers `caf::get_atom` with the statistics, takes an exit message for `close`, and ends
  /// with the channel: normally, or with the error that broke it.
  [[nodiscard]] caf::actor actor() const;

  /// To the peer's subscription. The payload, which is copied, is a text, a contiguous range or a
  /// trivially copyable value. It queues if the window is full, and past the channel's `queue`
  /// fails with `errc::overloaded`.
  template <class Payload, class... Extra>
  auto send(tag label, const Payload& payload, Extra&&... extra) const {
    return detail::begin_operation(send_bytes{{this}, label, detail::bytes_of(payload)},
                                   std::forward<Extra>(extra)...);
  }

  /// A message with no sender, to an actor on the peer's rank.
  template <detail::strong_handle Handle, class... Args>
  auto send(const Handle& target, Args&&... args) const {
    return detail::begin_operation(
        send_message{{this}, target ? caf::actor_cast<caf::abstract_actor*>(target) : nullptr},
        std::forward<Args>(args)...);
  }

  /// Refuses further sends at both ends, and completes once theirs have finished.
  template <class... Extra>
  auto close(Extra&&... extra) const {
    return detail::begin_operation(close_start{this}, std::forward<Extra>(extra)...);
  }

 private:
  struct any_send {
    template <class...>
    using value = void;
    [[nodiscard]] detail::operation_info about() const noexcept;
    const channel* self;
  };

  struct send_bytes : any_send {
    void operator()(detail::completion<void> done, bool) const;
    tag label;
    fabric::bytes payload;
  };

  struct send_message : any_send {
    template <class... Args>
    auto operator()(detail::completion<void> done, bool, Args&&... args) const {
      static_assert(sizeof...(Args) > 0, "a send to an actor needs a message");
      start(std::move(done), *detail::compose_mail(nullptr, std::forward<Args>(args)...));
    }
    void start(detail::completion<void> done, const caf::mailbox_element& message) const;
    caf::abstract_actor* target;
  };

  struct close_start {
    template <class...>
    using value = void;
    void operator()(detail::completion<void> done, bool) const;
    [[nodiscard]] detail::operation_info about() const noexcept;
    const channel* self;
  };

  std::shared_ptr<detail::channel_core> core_;
};

}  // namespace odeon
