#pragma once

// What CAF knows of an actor and does not publish. Any thread may ask, except where marked.

#include <caf/abstract_actor.hpp>
#include <caf/actor_control_block.hpp>
#include <caf/fwd.hpp>
#include <functional>

namespace odeon::detail {

/// The bits of an actor's flags that CAF does not use.
namespace actor_flags {
/// It is also a `watched_actor`.
inline constexpr int watched = 0x1'0000;
/// It is the proxy of a client's actor.
inline constexpr int client = 0x2'0000;
/// It had a skipped message at the last `note_skipped`.
inline constexpr int has_skipped = 0x4'0000;
/// It runs on a thread of `detached_actors`.
inline constexpr int own_thread = 0x8'0000;
/// It is a `rank_proxy`.
inline constexpr int rank_proxy = 0x40'0000;
/// It is an `external_proxy`.
inline constexpr int external_proxy = 0x80'0000;
inline constexpr int any_proxy = rank_proxy | external_proxy;
}  // namespace actor_flags

inline bool has_any_flag(const caf::abstract_actor& actor, int flags) {
  return actor.getf(flags);
}
/// Only by the thread that makes or runs the actor.
inline void add_flags(caf::abstract_actor& actor, int flags) {
  actor.setf(flags);
}

inline bool has_started(const caf::abstract_actor& actor) {
  return actor.getf(caf::abstract_actor::is_initialized_flag);
}
inline bool has_ended(const caf::abstract_actor& actor) {
  return actor.getf(caf::abstract_actor::is_terminated_flag);
}
/// False for a null handle.
inline bool has_ended(const caf::strong_actor_ptr& actor) {
  return actor && has_ended(*actor->get());
}
/// Whether it has ended, and its monitors and links have been taken off it to be told.
inline bool has_told_observers(const caf::abstract_actor& actor) {
  return actor.getf(caf::abstract_actor::is_cleaned_up_flag);
}

/// Whether the actor's last handle has gone.
inline bool has_expired(const caf::weak_actor_ptr& actor) noexcept {
  return actor->strong_refs.load() == 0;
}
/// Whether an actor has a handle or an address besides the one in a table. If not, only the table
/// can lead to it, so none can appear.
inline bool is_referred_to(const caf::actor_control_block& block) noexcept {
  // The strong count is read on both sides, because a thread may turn one kind into the other.
  return block.strong_refs.load() > 1 || block.weak_refs.load() > 1 || block.strong_refs.load() > 1;
}

// The next four are for the thread that runs the actor.

/// Whether it skips all else until an answer comes.
bool is_awaiting_answer(const caf::scheduled_actor& actor);
/// Whether any request of its own is open.
bool expects_answers(const caf::scheduled_actor& actor);
bool has_skipped_messages(caf::scheduled_actor& actor);
bool has_streams(caf::scheduled_actor& actor);

/// Gives the actor a turn in which no handler runs.
void wake(caf::abstract_actor& actor);
/// Sends it an exit message with the reason `user_shutdown`.
void send_shutdown(caf::abstract_actor& actor);

/// Calls `hook` with the reason when the actor ends, or at once if it has. The hook counts as
/// somebody who hears of a failure.
void add_end_hook(caf::abstract_actor& actor, const void* key,
                  std::function<void(const caf::error&)> hook);
void remove_end_hooks(caf::abstract_actor& actor, const void* key);

/// Makes or ends one half of a link: `actor` sends `other` an exit message when it ends.
void set_half_link(caf::abstract_actor& actor, caf::abstract_actor& other, bool is_linked);

}  // namespace odeon::detail
