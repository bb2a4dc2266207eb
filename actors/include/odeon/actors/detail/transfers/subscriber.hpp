#pragma once

#include <memory>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "odeon/actors/tagged_message.hpp"
#include "odeon/personas/on.hpp"

namespace odeon::detail {

/// The function of a subscription, and the way to its place.
class subscriber {
 public:
  virtual ~subscriber() = default;

  /// Any thread, once after each `reopen`, and once at first.
  virtual void post(callback&& work) = 0;
  /// These two run at its place.
  virtual void reopen() = 0;
  virtual void call(tagged_message&& message) = 0;
};

template <class Place, class F>
class subscriber_at final : public subscriber {
 public:
  static_assert(std::is_invocable_v<F&, tagged_message>,
                "the function of a subscription takes an odeon::tagged_message");

  explicit subscriber_at(std::pair<Place, F>&& parts)
      : place_{parts.first}, inlet_{place_.open()}, function_{std::move(parts.second)} {}

  // An actor's inlet keeps it alive, so none is held for longer than it is needed.
  void post(callback&& work) override { std::exchange(inlet_, {}).post(std::move(work)); }
  void reopen() override { inlet_ = place_.open(); }
  void call(tagged_message&& message) override {
    refuse_coroutine<decltype(function_(std::move(message)))>();
    function_(std::move(message));
  }

 private:
  Place place_;
  decltype(place_.open()) inlet_;
  F function_;
};

/// The bytes of a text, of a contiguous range, or of one value.
template <class Payload>
fabric::bytes bytes_of(const Payload& payload) noexcept {
  if constexpr (std::is_convertible_v<const Payload&, std::string_view>) {
    const std::string_view text = payload;
    return std::as_bytes(std::span{text});
  } else if constexpr (std::ranges::contiguous_range<Payload>) {
    static_assert(std::is_trivially_copyable_v<std::ranges::range_value_t<Payload>>,
                  "a payload's elements are trivially copyable");
    return std::as_bytes(std::span{payload});
  } else {
    static_assert(std::is_trivially_copyable_v<Payload> && !std::is_pointer_v<Payload>,
                  "a payload is a text, a contiguous range or a trivially copyable value");
    return std::as_bytes(std::span{&payload, 1});
  }
}

}  // namespace odeon::detail
