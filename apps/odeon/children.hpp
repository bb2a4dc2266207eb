#pragma once

#include <sys/types.h>

namespace odeon::command {

/// From now on, a descendant that loses its parent becomes this process's child.
void adopt_orphans();

/// Forks. The child gets `signal` when this process ends, however it ends.
pid_t fork_tied(int signal);

/// Kills and reaps children until none is left. After `adopt_orphans`, that is every descendant.
/// It gives up, and says so, if one does not end.
void kill_descendants() noexcept;

}  // namespace odeon::command
