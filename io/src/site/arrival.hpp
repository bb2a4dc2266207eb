#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <variant>

#include "odeon/actors/tagged_message.hpp"
#include "select/message_header.hpp"

namespace odeon::io::detail {

/// How a message gets to its rank.
enum class route : std::uint8_t {
  direct,  ///< On a link of the two ranks.
  sparse,  ///< Through other ranks, if the two are no neighbours: see `forwarder`.
};

/// A message from the aggregator of another rank.
class arrival {
 public:
  /// Both throw `errc::malformed`. The second is for one that was put together from pieces.
  explicit arrival(tagged_message&& whole)
      : head_{head_of(whole.payload())}, whole_{std::move(whole)} {}
  explicit arrival(fabric::buffer&& whole)
      : head_{head_of(whole.view())}, whole_{std::move(whole)} {}

  [[nodiscard]] const message_header& head() const noexcept { return head_; }
  /// As a rank of the file's team.
  [[nodiscard]] int sender() const noexcept { return static_cast<int>(head_.sender); }
  [[nodiscard]] route way() const noexcept {
    return std::holds_alternative<tagged_message>(whole_) ? route::direct : route::sparse;
  }
  [[nodiscard]] fabric::bytes body() const {
    return (way() == route::direct ? std::get<tagged_message>(whole_).payload()
                                   : std::get<fabric::buffer>(whole_).view())
        .subspan(sizeof head_);
  }

  /// The start of the body. Throws `errc::malformed` if it is too short.
  template <class T>
  [[nodiscard]] T leading() const {
    T value{};
    odeon::detail::reader{body()}.read(&value, sizeof value);
    return value;
  }

 private:
  message_header head_;
  std::variant<tagged_message, fabric::buffer> whole_;
};

inline void append(fabric::buffer& to, fabric::bytes more) {
  to.resize(to.size() + more.size());
  std::ranges::copy(more, to.data() + (to.size() - more.size()));
}

template <class T>
void append_value(fabric::buffer& to, const T& value) {
  append(to, std::as_bytes(std::span{&value, 1}));
}

/// A message from that rank of the team, with room for a body of that size.
inline fabric::buffer draft_message(fabric::buffer_pool& pool, int sender, message_header head,
                                    std::size_t size) {
  head.sender = static_cast<std::uint64_t>(sender);
  fabric::buffer whole = pool.take(sizeof head + size);
  whole.resize(0);
  append_value(whole, head);
  return whole;
}

}  // namespace odeon::io::detail
