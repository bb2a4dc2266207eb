#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "odeon/fabric/result.hpp"

namespace odeon::fabric {

/// Lets any endpoint that has it reach one region of another. It is plain bytes, and opaque.
struct memory_key {
  bool operator==(const memory_key&) const = default;

  /// Random, and never 0.
  std::uint64_t id = 0;
  std::array<std::uint64_t, 3> route{};
};

/// Zeroed pages that a peer on `shm` can map, once they are registered.
class shared_pages {
 public:
  static result<shared_pages> create(std::size_t size);

  shared_pages(shared_pages&&) noexcept;
  shared_pages& operator=(shared_pages&&) noexcept;
  ~shared_pages();

  [[nodiscard]] std::span<std::byte> memory() const noexcept;

  class state;

 private:
  friend class endpoint;
  explicit shared_pages(std::unique_ptr<state> made) noexcept;

  std::unique_ptr<state> state_;
};

/// Registered memory. Once it is destroyed, no peer touches the memory again. Any thread may
/// destroy it, before or after its endpoint.
class region {
 public:
  region(region&&) noexcept;
  region& operator=(region&&) noexcept;
  ~region();

  [[nodiscard]] std::span<std::byte> memory() const noexcept;
  [[nodiscard]] const memory_key& key() const noexcept;

  class state;

 private:
  friend class endpoint;
  explicit region(std::unique_ptr<state> made) noexcept;

  std::unique_ptr<state> state_;
};

/// Which bytes a put or get moves: a run of contiguous ones, repeated along some axes.
struct pattern {
  static constexpr std::size_t max_axes = 7;

  /// Strides are in bytes.
  struct axis {
    std::uint64_t count = 1;
    std::uint64_t local_stride = 0;
    std::uint64_t remote_stride = 0;
  };

  std::uint64_t run = 0;
  std::size_t axis_count = 0;
  /// The innermost first.
  std::array<axis, max_axes> axes{};

  /// From the first byte to just past the last, on each side: 0 if it moves nothing, and the
  /// largest number if that overflows.
  [[nodiscard]] std::uint64_t local_extent() const noexcept;
  [[nodiscard]] std::uint64_t remote_extent() const noexcept;

  /// Moves the bytes within this process.
  void copy_out(const std::byte* local, std::byte* remote) const noexcept;
  void copy_in(const std::byte* remote, std::byte* local) const noexcept;
};

/// The numbers of both enumerations cross the wire.
enum class atomic_type : std::uint8_t { int32, uint32, int64, uint64, float64 };

enum class atomic_action : std::uint8_t {
  load,
  exchange,
  compare_exchange,
  add,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
};

/// One atomic step on a naturally aligned word. A value is the word's bits, in the low bytes.
struct atomic_step {
  atomic_type type = atomic_type::uint64;
  atomic_action action = atomic_action::load;
  std::uint64_t operand = 0;
  /// For `compare_exchange`.
  std::uint64_t expected = 0;

  /// Takes it within this process, with the CPU's own instructions. Returns the value before.
  std::uint64_t apply(std::byte* word) const noexcept;
};

}  // namespace odeon::fabric
