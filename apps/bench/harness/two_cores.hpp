#pragma once

namespace bench {

/// Confines this process, and all that it starts, to one thread on each of its first two cores. So
/// every side gets the same hardware, however large the machine. Throws if there are not two.
void confine_to_two_cores();

}  // namespace bench
