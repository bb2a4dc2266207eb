#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "odeon/fabric/buffer.hpp"
#include "odeon/qos/detail/engine/credit_note.hpp"

namespace odeon {

namespace detail {
class tag_table;
}  // namespace detail

/// Says what a message or a bulk transfer is for: a number, or a name. No name equals a number. A
/// name of up to 11 small letters, digits, spaces and `_-./:` travels whole, so that an error can
/// show it. Other names are told apart by a hash of 60 bits.
class tag {
 public:
  static constexpr int bits = 62;

  template <std::integral Number>
    requires(sizeof(Number) <= sizeof(std::uint32_t))
  constexpr tag(Number number) noexcept : value_{static_cast<std::uint32_t>(number)} {}

  template <std::convertible_to<std::string_view> Name>
  constexpr tag(const Name& name) noexcept : value_{named | value_of(name)} {}

  bool operator==(const tag&) const = default;

  /// As it crosses the wire.
  [[nodiscard]] constexpr std::uint64_t value() const noexcept { return value_; }

 private:
  friend class detail::tag_table;

  static constexpr std::uint64_t named = std::uint64_t{1} << (bits - 1);
  static constexpr std::uint64_t hashed = named / 2;
  /// A short name is a number with these digits, which count from 1.
  static constexpr std::string_view digits = "abcdefghijklmnopqrstuvwxyz0123456789 _-./:";
  static constexpr std::size_t most_digits = 11;

  static constexpr std::uint64_t value_of(std::string_view name) noexcept {
    std::uint64_t value = 0;
    if (name.size() <= most_digits && name.find_first_not_of(digits) == std::string_view::npos) {
      for (const char letter : name) value = (value * digits.size()) + digits.find(letter) + 1;
      return value;
    }
    value = 0xcbf2'9ce4'8422'2325;
    for (const char letter : name)
      value = (value ^ static_cast<unsigned char>(letter)) * 0x100'0000'01b3;
    return (value ^ value >> 32) % hashed | hashed;
  }

  std::uint64_t value_;
};

/// What a subscription is given. Its sender's credit returns when it is destroyed.
class tagged_message {
 public:
  /// Who sent it: a rank, or the number of a client or a server.
  [[nodiscard]] int peer() const noexcept { return peer_; }
  [[nodiscard]] fabric::bytes payload() const noexcept { return payload_.view(); }
  [[nodiscard]] std::string_view text() const noexcept {
    return {reinterpret_cast<const char*>(payload_.data()), payload_.size()};
  }

  /// Throws `errc::invalid_argument` unless the payload has that type's size.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] T as() const {
    if (payload_.size() != sizeof(T)) refuse_size(sizeof(T));
    T value;
    std::memcpy(&value, payload_.data(), sizeof value);
    return value;
  }

 private:
  friend class detail::tag_table;

  tagged_message(int peer, fabric::buffer&& payload, detail::credit_note&& credit) noexcept
      : peer_{peer}, payload_{std::move(payload)}, credit_{std::move(credit)} {}

  [[noreturn]] void refuse_size(std::size_t wanted) const;

  int peer_;
  fabric::buffer payload_;
  detail::credit_note credit_;
};

/// While it lives, the messages with one tag go to its function. Before and after, they wait.
class [[nodiscard]] subscription {
 public:
  subscription() noexcept = default;
  subscription(subscription&&) noexcept = default;
  subscription& operator=(subscription&&) noexcept = default;

  /// As destruction does. A call that has begun on another thread still finishes.
  void cancel() noexcept { lease_.reset(); }

 private:
  friend class detail::tag_table;

  explicit subscription(std::shared_ptr<void> lease) noexcept : lease_{std::move(lease)} {}

  std::shared_ptr<void> lease_;
};

}  // namespace odeon
