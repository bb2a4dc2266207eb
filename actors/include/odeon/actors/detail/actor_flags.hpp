#pragma once

// Extends CAF's internals: the bits of an actor's flags that CAF does not use.

namespace odeon::detail::actor_flags {

/// It is also a `watched_actor`.
inline constexpr int watched = 0x1'0000;
/// It is the proxy of a client's actor.
inline constexpr int client = 0x2'0000;
/// It had a skipped message at the last `note_skipped`.
inline constexpr int has_skipped = 0x4'0000;
/// It runs on a thread of `detached_actors`.
inline constexpr int own_thread = 0x8'0000;
/// It is a `proxy`.
inline constexpr int rank_proxy = 0x40'0000;
/// It is an `external_proxy`.
inline constexpr int external_proxy = 0x80'0000;

}  // namespace odeon::detail::actor_flags
