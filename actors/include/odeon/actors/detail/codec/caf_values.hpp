#pragma once

// How CAF's own handles, messages and errors travel.

#include <caf/actor_control_block.hpp>
#include <caf/error.hpp>
#include <caf/fwd.hpp>
#include <string>
#include <typeinfo>

#include "odeon/actors/detail/codec/wire.hpp"

namespace odeon::detail {

/// Turns actor handles into a link's ids and back. Any thread may call it.
class handle_table {
 public:
  /// Null is allowed. `alive` is false for the address of an actor that no longer exists.
  virtual void write(writer& out, caf::actor_control_block* actor, bool alive) = 0;
  /// Takes back one `write` whose bytes will not reach the peer.
  virtual void unwrite(int peer, int rank, std::uint64_t id) = 0;
  virtual caf::strong_actor_ptr read(reader& in) = 0;

 protected:
  ~handle_table() = default;
};

/// As the source spells it.
std::string type_name(const std::type_info& type);

void encode_address(writer& out, caf::actor_control_block* actor);

/// Throws `errc::unknown_type` for an element that was not declared.
void encode_elements(writer& out, const caf::type_erased_tuple& elements);
caf::message decode_message(reader& in);

/// A context that cannot travel is replaced by its text: the error itself always arrives.
void encode_error(writer& out, const caf::error& failure);
caf::error decode_error(reader& in);

/// For an `inspect` function that returned an error.
[[noreturn]] void throw_inspect_failure(errc code, const caf::error& failure);

}  // namespace odeon::detail
