#pragma once

#include <odeon/odeon.hpp>

namespace kv {

/// Collective. Starts an empty store on the job's ranks, and publishes it. It outlasts lost ranks
/// if the setting `on_failure` is `continue`.
odeon::task<> open_store(odeon::runtime& rt);

}  // namespace kv
