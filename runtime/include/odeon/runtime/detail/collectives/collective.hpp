#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "odeon/actors/detail/codec/wire.hpp"
#include "odeon/fabric/result.hpp"
#include "odeon/personas/detail/execution/context.hpp"

namespace odeon::detail {

/// The numbers cross the wire.
enum class collective_kind : std::uint8_t {
  barrier,
  allreduce,
  allgather,
  alltoallv,
  split,
  route,
  create,
  broadcast,
  reduce,
  gather,
};

constexpr bool has_root(collective_kind kind) noexcept {
  return kind >= collective_kind::broadcast;
}

const char* name_of(collective_kind kind) noexcept;

/// The error under the name of the `call` that the program made. That replaces the name of a
/// collective or a remote call on which `call` is built.
[[nodiscard]] error renamed(std::string_view call, const error& cause);

/// What all ranks must agree on.
struct collective_signature {
  bool operator==(const collective_signature&) const = default;

  collective_kind kind;
  std::uint32_t type = 0;
  int root = 0;
};

/// The same in every process of one binary.
template <class T>
std::uint32_t type_hash() noexcept {
  static const auto hash = static_cast<std::uint32_t>(typeid(T).hash_code());
  return hash;
}

/// What a rank does with the value that it is sent in one step of a collective.
enum class combine : std::uint8_t { nothing, theirs_first, ours_first, replace };

/// One rank's side of a collective: its value, how far it has got, and who is told at the end.
class collective : public recycled {
 public:
  virtual ~collective() = default;

  virtual void write(writer&) const {}
  virtual void read(reader&, combine) {}
  /// Reports `status`, or else the value if this rank is one that gets it.
  virtual void finish(bool gets_value) noexcept = 0;

  collective_signature signature;
  /// Its place in the team's sequence.
  std::uint64_t number = 0;
  std::size_t step = 0;
  result<> status;
  /// What `write` would give, for a value that travels as its bytes.
  fabric::bytes flat_value;

 protected:
  explicit collective(const collective_signature& agreed) noexcept : signature{agreed} {}
};

/// An alltoallv, whose parts go straight to their ranks once all have agreed.
class part_exchange : public collective {
 public:
  virtual void write_part(writer& out, std::size_t to) const = 0;
  virtual void read_part(reader& in, std::size_t from) = 0;
  /// Moves this rank's own part across, and frees those that are sent.
  virtual void keep_part(std::size_t rank) = 0;

  /// By rank.
  std::vector<bool> arrived;
  std::size_t arrivals = 0;
  /// Apart from `status`, since a part may fail while this rank is still agreeing with the others.
  result<> part_status;

 protected:
  part_exchange(const collective_signature& agreed, std::size_t parts)
      : collective{agreed}, arrived(parts) {}
};

/// Parts that travel in the steps themselves, each of which brings them nearer to their ranks.
class routing : public collective {
 public:
  /// Writes and forgets the parts for the ranks that the function accepts.
  virtual void pass_on(writer& out, const std::function<bool(int)>& goes_this_way) = 0;

 protected:
  using collective::collective;
};

}  // namespace odeon::detail
