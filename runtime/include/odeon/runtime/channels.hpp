#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <ranges>
#include <utility>
#include <vector>

#include "odeon/actors/detail/delivery.hpp"
#include "odeon/personas/future.hpp"

namespace odeon {

/// The part of `runtime` for channels, tagged messages and bulk transfers. Any thread may call it.
class channel_operations {
 public:
  /// Gives a `channel` to that rank, with the delivery that `wanted` describes: `qos::ack{}`,
  /// `qos::noop{}`, or any type's attributes. A refusal is `errc::refused`, with the peer's reason.
  template <std::convertible_to<qos::attributes> Wanted, class... Extra>
  auto open_channel(int rank, Wanted&& wanted, Extra&&... extra) {
    detail::refuse_miscompiled_temporaries<Wanted>();
    const qos::attributes settings = std::forward<Wanted>(wanted);
    return detail::begin_operation(open_start{*host_, rank, settings},
                                   std::forward<Extra>(extra)...);
  }

  /// Decides from now on whether another rank may open a channel to this one. Without it, all may.
  /// The text of its error is the reason that the other gets. It runs on the thread that polls, and
  /// must not call the runtime.
  void accept_channels(std::function<result<>(int rank, const qos::attributes& settings)> policy) {
    detail::set_channel_policy(*host_, std::move(policy));
  }

  /// Those that are open, whichever end opened them.
  [[nodiscard]] std::vector<channel> channels() const { return detail::open_channels(*host_); }

  /// Adds a type of delivery, which both ends need before a channel is opened with it. Throws
  /// `errc::invalid_argument` if its name is taken.
  void register_qos(qos::component added) {
    detail::register_qos(*host_, std::move(added)).value();
  }

  /// Calls the function of an `odeon::on` with each `tagged_message` that has that tag, from any
  /// rank and by any way, starting with those that have waited. Throws `errc::misuse` if the tag
  /// has a subscription.
  template <class Place, class F>
  subscription subscribe(tag label, detail::callback_at<Place, F> listener) {
    return detail::subscribe(
        *host_, label,
        std::make_unique<detail::subscriber_at<Place, F>>(std::move(listener).split()));
  }

  /// To a rank's subscription, on no channel. As `post`, it sends when called, and its future only
  /// waits for room. The payload is as in `channel::send`.
  template <class Payload>
  future<> send(int rank, tag label, const Payload& payload) {
    return send_bytes(rank, label, detail::bytes_of(payload));
  }

  /// Moves a contiguous range into that rank's next `receive_bulk` from this one with that tag.
  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range>
  bulk_transfer send_bulk(int rank, tag label, Range&& data, const bulk_options& options = {}) {
    return detail::send_bulk(*host_, rank, label, detail::bytes_of(std::span{data}), options);
  }

  /// Both ends fail with `errc::too_large` if the data does not fit.
  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range>
  bulk_transfer receive_bulk(int rank, tag label, Range&& into) {
    static_assert(std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>,
                  "a bulk transfer moves trivially copyable elements");
    return detail::receive_bulk(*host_, rank, label, std::as_writable_bytes(std::span{into}));
  }

 protected:
  channel_operations() noexcept = default;

  detail::node* host_ = nullptr;

 private:
  struct open_start {
    template <class...>
    using value = channel;
    void operator()(detail::completion<channel> done, bool) const {
      detail::open_channel(host, rank, wanted, std::move(done));
    }
    [[nodiscard]] detail::operation_info about() const noexcept;

    detail::node& host;
    int rank;
    const qos::attributes& wanted;
  };

  future<> send_bytes(int rank, tag label, fabric::bytes payload);
};

}  // namespace odeon
