#pragma once

#include <optional>
#include <random>

#include "fabric/testbed.hpp"

namespace odeon::fabric::test {

/// The test's own `pattern` makes bytes.
using shape = fabric::pattern;

/// The two kinds of memory take different ways on most transports.
enum class backing : std::uint8_t { own_buffer, shared };
inline constexpr std::array backings{backing::own_buffer, backing::shared};

/// A region of zeros at `b`, and operations of `a` on it that wait for their completion.
class target {
 public:
  /// Returns once `a` has had its answer on whether it may use RDMA.
  target(two_ends& ends, backing kind, std::size_t size);

  result<> put(std::uint64_t offset, const std::byte* local, const shape& moved);
  result<> put(std::uint64_t offset, bytes local) {
    return put(offset, local.data(), {local.size()});
  }
  result<> get(std::uint64_t offset, std::byte* local, const shape& moved);
  result<std::vector<std::byte>> get(std::uint64_t offset, std::size_t size);
  result<std::uint64_t> update(std::uint64_t offset, const atomic_step& step);

  /// Destroys the region, and keeps its key.
  void withdraw() { region_.reset(); }

  std::span<std::byte> memory;
  memory_key key;

 private:
  result<> await(const result<>& started, event kind);

  two_ends& ends_;
  completion_queue& done_ = ends_.new_queue();
  std::vector<std::byte> buffer_;
  std::optional<region> region_;
};

/// Up to four axes whose runs overlap on neither side, with both extents at most `room`.
shape random_shape(std::mt19937_64& random, std::size_t room);

/// What `copy_out` must do, written as plainly as it can be.
void model_put(const shape& moved, const std::byte* local, std::byte* remote);
/// The shape with its sides exchanged.
shape mirrored(shape moved);

/// A precondition of cases that need memory to be pinned.
inline bool has_card(boost::unit_test::test_unit_id /*unit*/) {
  return std::string_view{ofi_under_test()} == "ofi:verbs";
}

bool same(bytes left, bytes right);

}  // namespace odeon::fabric::test
