#pragma once

// What the collectives by value share. Each is made as
// `Kind{team, completion, signature, the program's arguments...}`.

#include <algorithm>
#include <concepts>
#include <cstring>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/personas/detail/futures/completion.hpp"
#include "odeon/runtime/detail/collectives/collective.hpp"

namespace odeon::detail {

/// A view or a built-in array is copied, since the collective outlasts the call.
template <class T>
owned_t<T> own(T&& value) {
  using given = std::remove_cvref_t<T>;
  if constexpr (view<given>) {
    return owned_t<T>(value.begin(), value.end());
  } else if constexpr (!std::is_array_v<given>) {
    return std::forward<T>(value);
  } else if constexpr (std::same_as<owned_t<T>, std::string>) {
    return {value, strnlen(value, sizeof value)};
  } else {
    return std::to_array(value);
  }
}

/// A collective whose messages hold values of the type `T`.
template <class T, class Base = collective>
class carrier_of : public Base {
 protected:
  using Base::Base;

  /// `index` counts the values of the message. A long vector must keep its contents until they have
  /// moved.
  void write_value(writer& out, const T& value, int peer, std::size_t index = 0) {
    if constexpr (attachable<T>) {
      const fabric::bytes contents = std::as_bytes(std::span{value});
      const bool is_beside = this->goes_beside(contents.size());
      encode(out, is_beside);
      if (is_beside) {
        out.write_size(value.size());
        return this->send_beside(peer, index, contents);
      }
    }
    encode(out, value);
  }

  /// A long vector is filled later, and must not move until then.
  void read_value(reader& in, T& value, int peer, std::size_t index = 0) {
    if constexpr (attachable<T>) {
      if (decode<bool>(in)) return read_beside(in, value, peer, index);
    }
    decode(in, value);
  }

  /// Both are for a vector of values, which may be a `std::vector<bool>`.
  void write_values(writer& out, const auto& values, int peer) {
    for (std::size_t index = 0; index < values.size(); ++index)
      write_value(out, values[index], peer, index);
  }
  /// Puts `count` values before the others, or behind them.
  void read_values(reader& in, auto& values, bool at_front, std::size_t count, int peer) {
    const std::size_t first = at_front ? 0 : values.size();
    for (std::size_t index = 0; index < count; ++index) values.push_back(blank<T>());
    if (at_front)
      std::rotate(values.begin(), values.end() - static_cast<std::ptrdiff_t>(count), values.end());
    for (std::size_t index = 0; index < count; ++index)
      read_element(in, values, first + index, peer, index);
  }
  void read_element(reader& in, auto& values, std::size_t at, int peer, std::size_t index = 0) {
    if constexpr (std::same_as<T, bool>) {
      values[at] = decode<bool>(in);
    } else {
      read_value(in, values[at], peer, index);
    }
  }

 private:
  void read_beside(reader& in, T& value, int peer, std::size_t index) {
    using element = typename T::value_type;
    const std::uint64_t count = in.read_size();
    if (count > value.max_size() || !this->goes_beside(count * sizeof(element)))
      reader::reject("a value beside its message has an impossible size");
    resize_for_overwrite(value, count);
    this->receive_beside(peer, index, std::as_writable_bytes(std::span{value}));
  }
};

}  // namespace odeon::detail
