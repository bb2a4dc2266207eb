#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/system.hpp"
#include "transports/mesh/wire.hpp"

namespace odeon::fabric::mesh {

/// Reads one stream from its sockets, and turns it into packets. A read may end at any byte, and
/// the next may be from another socket. It belongs to the driver.
///
/// The start of a frame comes through a buffer that all readers share. The rest of a long frame
/// goes straight to its place in the endpoint, or to a buffer from which it is delivered whole.
class frame_reader final : byte_source {
 public:
  /// The size of the shared buffer.
  static constexpr std::size_t room_size = std::size_t{64} << 10;

  /// Hears how much of its own stream the peer has.
  class confirmer {
   public:
    /// False, if that cannot be true.
    virtual bool confirm(std::uint64_t received) = 0;

   protected:
    ~confirmer() = default;
  };

  /// What one call of `read` works with.
  struct turn {
    const unique_fd& socket;
    peer_id from;
    packet_sink& sink;
    confirmer& sender;
    buffer_pool& pool;
    std::span<std::byte, room_size> room;
  };

  enum class outcome : std::uint8_t {
    idle,
    moved,
    broken,  ///< The socket has no more. `failure` says why.
    lost,    ///< The sink knows that the peer is lost.
  };

  frame_reader() = default;
  frame_reader(const frame_reader&) = delete;
  frame_reader& operator=(const frame_reader&) = delete;
  ~frame_reader() = default;

  outcome read(const turn& now);

  /// The `errno` of a broken socket, or 0 if the peer closed it.
  [[nodiscard]] int failure() const noexcept { return failure_; }

  /// How many bytes it has taken from the sockets. Any thread.
  [[nodiscard]] std::uint64_t received() const noexcept {
    // A stale value only confirms less.
    return received_.load(std::memory_order_relaxed);
  }
  /// The position after the last whole frame that held data, and after the last whole loan.
  [[nodiscard]] std::uint64_t data_end() const noexcept { return data_end_; }
  [[nodiscard]] std::uint64_t loan_end() const noexcept { return loan_end_; }

  /// For a stream that has ended.
  void free_memory() noexcept { gathered_ = {}; }

 private:
  enum class way : std::uint8_t {
    gathered,  ///< Into `gathered_`.
    landed,    ///< Through the sink's landing site.
    relayed,   ///< Through the shared buffer, as further packets.
  };

  std::size_t read(std::span<std::byte> into) noexcept override;
  /// Returns how many bytes came.
  std::size_t receive(std::span<std::byte> first, std::span<std::byte> second) noexcept;

  // Each of these returns false if the peer is lost.
  bool read_start();
  bool read_rest();
  bool parse(bytes input);
  bool accept_header();
  /// For a frame of which only `start` has come.
  bool begin(bytes start);
  bool lose(errc code, std::string_view why);

  [[nodiscard]] std::uint64_t payload_size() const noexcept;
  void end_frame() noexcept;

  /// Valid during `read`.
  const turn* turn_ = nullptr;
  std::atomic<std::uint64_t> received_{0};
  /// Where the present frame starts.
  std::uint64_t position_ = 0;
  std::uint64_t data_end_ = 0;
  std::uint64_t loan_end_ = 0;
  std::uint64_t confirmed_ = 0;
  int failure_ = 0;
  bool is_broken_ = false;

  frame_header header_;
  /// How much of a frame that has begun is still to come, and where that goes.
  std::uint64_t awaited_ = 0;
  way way_ = way::gathered;
  buffer gathered_;
  /// How much of what follows a frame the next read may take, and how much the last one took.
  std::size_t lookahead_ = room_size;
  std::size_t ahead_ = 0;

  /// A start of a frame that is too short to begin it with.
  std::array<std::byte, sizeof(frame_header) + landing_site::least_offered> carried_{};
  std::size_t carried_size_ = 0;
};

}  // namespace odeon::fabric::mesh
