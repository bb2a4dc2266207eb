#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::fabric {

/// An endpoint's number for another endpoint. Numbers are dense, and start at 0.
using peer_id = std::uint32_t;
using tag = std::uint64_t;

/// In `receive`: a message from anyone.
inline constexpr peer_id any_peer = ~peer_id{0};

/// Carries one-sided operations, so `send` and `post` refuse it.
inline constexpr tag reserved_tag = ~tag{0};

enum class event : std::uint8_t {
  sent,       ///< A `send` or `put` no longer needs its bytes.
  received,   ///< A `receive` has filled its buffer.
  message,    ///< A message with a subscribed tag has come, in `data`.
  peer_lost,  ///< Tells each subscription, after that peer's last message.
  put,        ///< A `put` is visible at its peer.
  got,        ///< A `get` has filled its buffer.
  updated,    ///< An `update` has its value.
  accepted,   ///< Tells each subscription of a peer that dialled, before its first message.
};

struct completion {
  event kind = event::sent;
  peer_id peer = any_peer;
  fabric::tag tag = 0;
  std::size_t size = 0;     ///< Of the whole message.
  void* context = nullptr;  ///< As given to the operation.
  buffer data;
  result<> status;
};

/// Completions, oldest first. It belongs to whoever drives the endpoint, and must outlive the
/// operations that name it.
class completion_queue {
 public:
  [[nodiscard]] bool empty() const noexcept { return head_ == entries_.size(); }
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size() - head_; }

  void push(completion&& entry) { entries_.push_back(std::move(entry)); }

  /// Adds a successful entry. Unlike `push`, it builds it in place.
  [[gnu::flatten]] completion& emplace(event kind, peer_id peer, tag label, std::size_t size,
                                       void* context, buffer&& data = {}) {
    struct in_place {
      operator completion() const noexcept {
        return {kind, peer, label, size, context, std::move(data), {}};
      }
      event kind;
      peer_id peer;
      tag label;
      std::size_t size;
      void* context;
      buffer& data;
    };
    return entries_.emplace_back(in_place{kind, peer, label, size, context, data});
  }

  /// Calls `take(completion&)` for each entry and removes them all, without moving any. `take` must
  /// not throw, nor lead to an entry being added.
  template <class Take>
  void consume(Take take) {
    for (completion& entry : std::span{entries_}.subspan(head_)) take(entry);
    entries_.clear();
    head_ = 0;
  }

  [[nodiscard]] std::optional<completion> pop() {
    if (empty()) return std::nullopt;
    return take_oldest();
  }

 private:
  /// A queue that never runs empty closes up its gap once that is half of it, and worth the moves.
  static constexpr std::size_t smallest_gap = 256;

  std::optional<completion> take_oldest() {
    std::optional<completion> oldest{std::move(entries_[head_++])};
    if (empty()) {
      entries_.clear();
      head_ = 0;
    } else if (head_ >= smallest_gap && head_ * 2 >= entries_.size()) [[unlikely]] {
      entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(head_));
      head_ = 0;
    }
    return oldest;
  }

  std::vector<completion> entries_;
  std::size_t head_ = 0;
};

}  // namespace odeon::fabric
