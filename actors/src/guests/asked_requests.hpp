#pragma once

#include <caf/actor_control_block.hpp>
#include <caf/message_id.hpp>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "odeon/fabric/detail/spin_lock.hpp"

namespace odeon::detail {

class guest;

struct request_key {
  struct hash {
    std::size_t operator()(const request_key& request) const noexcept {
      return std::hash<const void*>{}(request.asker) ^ request.number;
    }
  };

  request_key(const caf::actor_control_block& by, caf::message_id id) noexcept
      : asker{&by}, number{id.request_id().integer_value()} {}
  bool operator==(const request_key&) const = default;

  const caf::actor_control_block* asker;
  std::uint64_t number;
};

/// A rank's requests to all of its guests that have no answer yet. They share one table, so that a
/// request which times out leads straight to its link. Any thread may call it.
class asked_requests {
 public:
  struct question {
    guest* to;
    caf::strong_actor_ptr asker;
    caf::message_id answer;
    /// Keeps the order of failures apart from addresses, so that a simulation repeats.
    std::uint64_t serial;
  };

  /// Throws if the link is lost, or its client has too many.
  void add(guest& to, const caf::strong_actor_ptr& asker, caf::message_id id);
  /// Gives the guest that was asked, or null. With `only`, it takes no other guest's request.
  std::shared_ptr<guest> take(const request_key& request, const guest* only = nullptr);
  /// Oldest first. The link must be lost.
  std::vector<question> take_all(const guest& to);
  [[nodiscard]] bool has_any(const guest& to) const;

 private:
  /// No actor is released under it.
  mutable spin_lock lock_;
  /// A request that is delegated may be on several links.
  std::unordered_multimap<request_key, question, request_key::hash> questions_;
  /// Of each guest that has been asked, until its link is lost.
  std::unordered_map<const guest*, std::size_t> counts_;
  std::uint64_t serial_ = 0;
};

}  // namespace odeon::detail
