#pragma once

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <tuple>
#include <vector>

#include "collectives/messages.hpp"
#include "odeon/qos/detail/engine/put_window.hpp"
#include "odeon/runtime/detail/collectives/combiner.hpp"

namespace odeon::detail {

/// What one rank sends, receives and computes in a collective on long data. Each of these is a
/// stream of chunks. A chunk goes from the program's memory into the transport, and is copied or
/// combined from there into its place. A sender stays at most a window ahead of its receiver.
/// Between hosts, a long stream that is only copied is put into its place instead.
///
/// It belongs to the master persona. Peers are ranks in the team.
class schedule {
 public:
  /// Bytes of the array that a collective works on.
  struct slice {
    bool operator==(const slice&) const = default;
    [[nodiscard]] std::size_t end() const noexcept { return at + size; }

    std::size_t at = 0;
    std::size_t size = 0;
  };

  /// What becomes of arriving bytes. They are copied, or else combined with those at `operand`.
  struct target {
    std::byte* to = nullptr;
    const std::byte* operand = nullptr;
    bool is_operand_first = false;
  };

  schedule(team_core& team, std::uint64_t number) noexcept;

  /// From now on streams depend on each other where their slices overlap. A send follows the
  /// receives and computations that were added before it, chunk by chunk, and so does a receive
  /// that combines. A computation also follows the sends.
  void pipeline(const combiner* operation = nullptr) noexcept {
    is_pipelined_ = true;
    operation_ = operation;
  }

  /// For ranks that pass bytes round a ring, and so would all wait for a whole chunk: a send then
  /// takes whatever has come.
  void form_ring() noexcept { is_ring_ = true; }

  /// For streams that do not depend on each other: a peer's failure then ends only its own, and is
  /// thrown once all are over.
  void isolate_failures() noexcept { isolates_failures_ = true; }

  /// No chunk splits an element. `number` pairs a send with its receive.
  void send(int peer, std::uint32_t number, slice part, const std::byte* from);
  void receive(int peer, std::uint32_t number, slice part, const target& into);
  /// As a receive from this rank's own memory, or of zeros if `from` is null. A copy that is added
  /// last keeps pace with the other streams, so that it finds their bytes in the cache.
  void compute(slice part, const std::byte* from, const target& into);
  /// For bytes that no stream touches. They are copied while the peers are busy with the streams.
  void copy_aside(fabric::bytes from, std::byte* to) noexcept {
    aside_ = from.data() != to ? from : fabric::bytes{};
    aside_to_ = to;
  }
  /// For arrays that the cache could not keep: what is only copied then goes past it.
  void bypass_cache() noexcept { bypasses_cache_ = true; }

  /// Sends and computes what it can. Returns whether all streams are over. It throws what the
  /// operation throws.
  bool advance();
  /// Takes a chunk from a rank of the job, and sends nothing. Returns false, having done nothing,
  /// if it is not that chunk's turn. It throws for a failure, and as `advance`.
  [[nodiscard]] bool try_take(int sender, const chunk_header& header, fabric::bytes body);
  /// Takes a chunk that goes back to a sender.
  void take_answer(int sender, const chunk_header& header, reader& body);
  /// Ends all streams, and tells those who still wait for data.
  void abort(const error& cause);
  /// Lets no peer write to this rank's memory any more.
  void withdraw() noexcept { regions_.clear(); }
  /// Whether the fabric may still read this rank's memory. The collective must not finish before.
  [[nodiscard]] bool is_lending() const noexcept;

  /// A rank of the job that it waits for, or -1.
  [[nodiscard]] int awaited() const noexcept;

 private:
  enum class action : std::uint8_t { send, receive, compute };

  struct stream {
    action what;
    /// In the job.
    int rank = -1;
    std::uint32_t number = 0;
    slice part{};
    const std::byte* from = nullptr;
    target into{};

    std::size_t done = 0;
    bool is_over = false;
    /// Of a send: the sizes of its chunks and its window, the end of the last watched chunk, and
    /// what is consumed.
    std::size_t chunk_size = 0;
    std::size_t window = 0;
    std::size_t watched = 0;
    std::size_t consumed = 0;
    bool awaits_key = false;
    put_window* puts = nullptr;
    /// Of a receive: whether its sender has the key.
    bool is_opened = false;
  };

  struct answer {
    int rank;
    chunk_header header;
    fabric::memory_key key{};
  };

  template <class T>
  using list = std::vector<T, recycling_allocator<T>>;

  void add(const stream& next);
  [[nodiscard]] stream* find(action what, int rank, std::uint32_t number);
  /// How far the streams before it let it go.
  [[nodiscard]] std::size_t reach_of(const stream& each) const noexcept;
  void begin_send(stream& each);
  void send_chunks(stream& each);
  void put_pieces(stream& each);
  void answer_wish_for_key(stream& each);
  void consume(stream& each, const std::byte* from, std::size_t size);
  void note_done(stream& each, std::size_t size) noexcept;
  void copy(std::byte* to, fabric::bytes from) const noexcept;
  [[nodiscard]] std::size_t element_size() const noexcept {
    return operation_ != nullptr ? operation_->element_size() : 1;
  }
  [[nodiscard]] std::size_t chunk_size_for(const stream& each) const;

  team_core& team_;
  collective_address address_;
  const combiner* operation_ = nullptr;
  bool is_pipelined_ = false;
  bool is_ring_ = false;
  bool isolates_failures_ = false;
  bool bypasses_cache_ = false;
  result<> isolated_;
  /// What is left of `copy_aside`.
  fabric::bytes aside_;
  std::byte* aside_to_ = nullptr;
  list<stream> streams_;
  /// Places in `streams_`: of the sends and computations that are not over, and of all by peer.
  list<std::size_t> active_;
  recycling_map<std::tuple<action, int, std::uint32_t>, std::size_t> by_peer_;
  list<answer> answers_;
  std::forward_list<put_window> windows_;
  std::forward_list<fabric::region> regions_;
  std::size_t unfinished_ = 0;
  /// The most that any stream to or from a peer has done.
  std::size_t pace_ = 0;
};

}  // namespace odeon::detail
