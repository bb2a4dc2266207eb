#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>

#include "odeon/actors/detail/codec/wire.hpp"
#include "odeon/fabric/result.hpp"
#include "odeon/personas/detail/execution/context.hpp"
#include "odeon/runtime/detail/collectives/plan.hpp"

namespace odeon::detail {

class schedule;
class team_core;

/// The numbers cross the wire. Those from `broadcast` on have a root.
enum class collective_kind : std::uint8_t {
  barrier,
  allreduce,
  allgather,
  alltoallv,
  inclusive_scan,
  exclusive_scan,
  split,
  route,
  create,
  allreduce_into,
  reduce_scatter_into,
  reduce_scatterv_into,
  inclusive_scan_into,
  exclusive_scan_into,
  allgather_into,
  allgatherv_into,
  alltoall_into,
  alltoallv_into,
  neighbors,
  exchange,
  broadcast,
  reduce,
  gather,
  scatter,
  broadcast_into,
  reduce_into,
  gather_into,
  gatherv_into,
  scatter_into,
  scatterv_into,
};

inline constexpr collective_kind last_collective_kind = collective_kind::scatterv_into;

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
  /// Tells those of `odeon::ops` apart. It is 0 for any other.
  std::uint8_t operation = 0;
  std::uint32_t type = 0;
  int root = 0;
  /// Of a collective on spans: its count of elements, or a hash of its counts.
  std::uint64_t count = 0;
};

/// The same in every process of one binary.
template <class T>
std::uint32_t type_hash() noexcept {
  static const auto hash = static_cast<std::uint32_t>(typeid(T).hash_code());
  return hash;
}

/// One rank's side of a collective: its values, how far it has got, and who is told at the end.
///
/// It first takes the steps of its team's `plan`. Their messages compare the signatures, and carry
/// what is short. What is long moves in chunks, by a `schedule`: during a step, or after the last.
/// Its team calls it on the master persona, and takes an exception for its failure.
class collective : public recycled {
 public:
  using step = plan::step;

  virtual ~collective();

  /// Checks the arguments.
  virtual void begin() {}
  /// Is called instead if it has failed before that.
  virtual void begin_failed() {}
  /// Only if it `sends_bytes`: what a step's message carries.
  virtual fabric::bytes payload(const step& /*at*/) { return {}; }
  virtual void write(writer& out, const step& at);
  virtual void read(reader& /*in*/, const step& /*at*/) {}
  /// Follows `read`, once the step's chunks have moved.
  virtual void absorb(const step& /*at*/) {}
  /// Starts what follows the steps. It is called only if all ranks have agreed, or if it
  /// `may_send_early`.
  virtual void after_steps() {}
  /// Reports `status`, or else the result.
  virtual void finish() noexcept = 0;

  collective_signature signature;
  result<> status;

 protected:
  collective(team_core& team, const collective_signature& agreed) noexcept;

  /// Throws `errc::invalid_argument`, saying that this rank has given that.
  [[noreturn]] void refuse(const std::string& argument) const;

  [[nodiscard]] team_core& team() const noexcept { return team_; }
  [[nodiscard]] const plan& layout() const noexcept { return plan_; }
  /// Made on first use.
  [[nodiscard]] schedule& chunks();

  /// Whether the contents of a container go in chunks, beside its message.
  [[nodiscard]] bool goes_beside(std::size_t size) const noexcept {
    return size >= smallest_beside && is_allowed(size);
  }
  /// `index` tells apart those of one message. The bytes must stay until they have moved.
  void send_beside(int peer, std::size_t index, fabric::bytes contents);
  void receive_beside(int peer, std::size_t index, std::span<std::byte> contents);

  /// Whether `payload` takes the place of `write`, which is quicker.
  bool sends_bytes = false;
  /// Whether `after_steps` needs nothing from the steps. In a team of two, its chunks then follow
  /// the one step's message at once.
  bool may_send_early = false;
  /// The step that it is at. One that starts past the last takes none.
  std::size_t next_step = 0;

 private:
  friend class team_core;

  static constexpr std::size_t smallest_beside = std::size_t{16} << 10;

  enum class stage : std::uint8_t { before_step, awaiting_message, moving_chunks };

  [[nodiscard]] bool is_allowed(std::size_t size) const noexcept;

  stage stage_ = stage::before_step;
  bool is_past_steps_ = false;
  /// Whether the master has been asked to advance it.
  bool is_woken_ = false;
  team_core& team_;
  const plan& plan_;
  /// Its place in the team's sequence.
  std::uint64_t number_ = 0;
  std::unique_ptr<schedule> chunks_;
};

}  // namespace odeon::detail
