#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <ranges>
#include <utility>
#include <vector>

#include "odeon/actors/detail/rank/delivery.hpp"
#include "odeon/personas/future.hpp"

namespace odeon::detail {

/// The part of `runtime` for channels, tagged messages and bulk transfers. Any thread may call it.
/// A peer is a rank, or the number of a client or a server.
class channel_operations {
 public:
  /// Gives a `channel` to that peer, with the delivery that `wanted` describes: `qos::ack{}`,
  /// `qos::noop{}`, or any type's attributes. A refusal is `errc::refused`, with the peer's reason.
  template <std::convertible_to<qos::attributes> Wanted, class... Extra>
  auto open_channel(int peer, Wanted&& wanted, Extra&&... extra) {
    refuse_miscompiled_temporaries<Wanted>();
    const qos::attributes settings = std::forward<Wanted>(wanted);
    return begin_operation(open_start{*host_, peer, settings}, std::forward<Extra>(extra)...);
  }

  /// Decides from now on whether another rank may open a channel to this one. Without it, all may.
  /// The text of its error is the reason that the other gets. It runs on the thread that polls, and
  /// must not call the runtime.
  void accept_channels(std::function<result<>(int peer, const qos::attributes& settings)> policy) {
    set_channel_policy(*host_, std::move(policy));
  }

  /// Those that are open, whichever end opened them.
  [[nodiscard]] std::vector<channel> channels() const { return open_channels(*host_); }

  /// Adds a type of delivery, which both ends need before a channel is opened with it. Throws
  /// `errc::invalid_argument` if its name is taken.
  void register_qos(qos::component added) {
    detail::register_qos(*host_, std::move(added)).value();
  }

  /// Calls the function of an `odeon::on` with each `tagged_message` that has that tag, from any
  /// rank and by any way, starting with those that have waited. Throws `errc::misuse` if the tag
  /// has a subscription.
  template <class Place, class F>
  subscription subscribe(tag label, callback_at<Place, F> listener) {
    return detail::subscribe(
        *host_, label, std::make_unique<subscriber_at<Place, F>>(std::move(listener).split()));
  }

  /// To a peer's subscription, on no channel. As `post`, it sends when called, and its future only
  /// waits for room. The payload is as in `channel::send`.
  template <class Payload>
  future<> send(int peer, tag label, const Payload& payload) {
    return send_bytes(peer, label, bytes_of(payload));
  }

  /// Moves a contiguous range into that peer's next `receive_bulk` from this one with that tag.
  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range>
  bulk_transfer send_bulk(int peer, tag label, Range&& data, const bulk_options& options = {}) {
    return detail::send_bulk(*host_, peer, label, bytes_of(std::span{data}), options);
  }

  /// Both ends fail with `errc::too_large` if the data does not fit.
  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range>
  bulk_transfer receive_bulk(int peer, tag label, Range&& into) {
    static_assert(std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>,
                  "a bulk transfer moves trivially copyable elements");
    return detail::receive_bulk(*host_, peer, label, std::as_writable_bytes(std::span{into}));
  }

 protected:
  channel_operations() noexcept = default;

  actor_rank* host_ = nullptr;

 private:
  struct open_start {
    template <class...>
    using value = channel;
    void operator()(completion<channel> done, bool) const {
      detail::open_channel(host, peer, wanted, std::move(done));
    }
    [[nodiscard]] operation_info about() const noexcept;

    actor_rank& host;
    int peer;
    const qos::attributes& wanted;
  };

  future<> send_bytes(int peer, tag label, fabric::bytes payload);
};

}  // namespace odeon::detail
