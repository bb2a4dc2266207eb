#pragma once

#include "odeon/personas/future.hpp"
#include "odeon/qos/detail/engine/call_batch.hpp"

namespace odeon::detail {

/// A persona's batch for one peer. It belongs to the persona's holder.
class staged_calls : public call_batch {
 public:
  using call_batch::call_batch;

  /// The running persona's batch for that rank or link, if that has one.
  [[gnu::always_inline]] static staged_calls* find(const message_engine& net, int rank) noexcept {
    staged_calls* const found = running_personas(rank);
    return found != nullptr && &found->net() == &net ? found : nullptr;
  }
  [[gnu::always_inline]] static staged_calls* find(const peer_link& link) noexcept {
    staged_calls* const found = running_personas(link.rank());
    return found != nullptr && &found->link() == &link ? found : nullptr;
  }

  /// As `find`, but also for a persona that the thread holds outside any callback.
  [[gnu::always_inline]] static staged_calls* find_held(const message_engine& net,
                                                        int rank) noexcept {
    staged_calls* const found = find(net, rank);
    return found != nullptr ? found : sending_personas(net, rank);
  }

  /// The calling persona's batch for that link, ready to be written in. Null if the caller is no
  /// persona of this runtime.
  [[gnu::always_inline]] static staged_calls* open(message_engine& net, peer_link& link) {
    staged_calls* const found = find(link);
    if (found == nullptr || !found->is_listed) return open_anew(net, link);
    current_context->active->wake();
    return found;
  }

  /// Whether its persona looks at it when it flushes. Only then does it have a buffer.
  bool is_listed = false;
  /// The future that the posts share which wait for room on the link.
  state_ptr<void> room;

 private:
  /// The persona may be another runtime's.
  [[gnu::always_inline]] static staged_calls* running_personas(int rank) noexcept {
    return batch_of(current_context != nullptr ? current_context->active : nullptr, rank);
  }
  static staged_calls* sending_personas(const message_engine& net, int rank) noexcept;
  [[gnu::always_inline]] static staged_calls* batch_of(const executor* sender, int rank) noexcept {
    const auto index = static_cast<unsigned>(rank);
    return sender != nullptr && index < sender->batches.size() ? sender->batches[index] : nullptr;
  }
  static staged_calls* open_anew(message_engine& net, peer_link& link);
};

/// Sends what the calling persona has batched for that link, so that a record in another lane does
/// not pass it.
void submit_batch_for(message_engine& net, const peer_link& link);

}  // namespace odeon::detail
