#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "odeon/qos/detail/engine/message_engine.hpp"
#include "odeon/qos/detail/engine/short_writer.hpp"

namespace odeon::detail {

/// A *run* is one record that holds several entries of one size, such as calls to one function. Its
/// body starts with the numbers that they share.
inline constexpr std::size_t most_shared_numbers = 3;
/// Below the least `max_message`.
inline constexpr std::size_t largest_run_entry = 448;

/// One sender's calls and replies for one peer, until they leave as one frame. It belongs to that
/// sender.
class call_batch {
 public:
  call_batch(message_engine& net, peer_link& link) noexcept : link_{link}, net_{net} {}

  /// Adds an entry of `Size` bytes, which `fill(short_writer&)` writes, to the open run. Returns
  /// false, having done nothing, if that is another run, or if it is time to look at the link.
  template <std::size_t Size, std::size_t Count>
  [[gnu::always_inline]] bool try_extend(std::uint32_t kind,
                                         const std::array<std::uint64_t, Count>& shared,
                                         const auto& fill) {
    if (!can_extend(kind, shared)) return false;
    extend<Size>(fill);
    return true;
  }

  /// The two halves of `try_extend`.
  template <std::size_t Count>
  [[gnu::always_inline]] [[nodiscard]] bool can_extend(
      std::uint32_t kind, const std::array<std::uint64_t, Count>& shared) const noexcept {
    return next_ < limit_ && is_run_of(kind, shared);
  }
  template <std::size_t Size>
  [[gnu::always_inline]] void extend(const auto& fill) {
    short_writer out{std::exchange(next_, next_ + Size)};
    fill(out);
  }

  /// An answer to what the peer just said leaves at once, and alone. Returns false, having done
  /// nothing, if this is none, or if it cannot be written straight into a shared ring.
  template <std::size_t Size, std::size_t Count>
  [[gnu::always_inline]] bool try_send_alone(std::uint32_t kind,
                                             const std::array<std::uint64_t, Count>& shared,
                                             const auto& fill) {
    if constexpr (Size + Count * short_writer::largest_size <= peer_link::largest_in_place) {
      return empty() && link_.bursts().has_heard() &&
             link_.try_send_in_place(lane::calls, [&](std::byte* record) {
               short_writer out{record + qos::record_header_size};
               for (const std::uint64_t each : shared) out.write_size(each);
               fill(out);
               const auto size = static_cast<std::size_t>(out.next - record);
               qos::write_record_header(record, kind, size - qos::record_header_size);
               return size;
             });
    }
    return false;
  }

  /// Adds such an entry in any case, and sends the batch if it is due.
  template <std::size_t Size, std::size_t Count>
  void add(std::uint32_t kind, const std::array<std::uint64_t, Count>& shared, const auto& fill) {
    static_assert(Size <= largest_run_entry && Count <= most_shared_numbers);
    short_writer out{begin_entry(kind, shared, Size)};
    fill(out);
    review_run(Size);
  }

  /// Makes each further entry go through `add`.
  void close_fast_path() noexcept { limit_ = nullptr; }

  /// For a record that is no run: the frame, to append it to. `added` follows, unless the frame is
  /// cut back again.
  [[nodiscard]] fabric::buffer& frame() noexcept {
    end_run();
    return frame_;
  }
  /// Unless it is `urgent`, a record in a burst waits for more.
  void added(bool urgent) {
    if (urgent || age_.add(frame_.size(), link_.bursts(), net_.time())) submit(urgent);
  }

  [[nodiscard]] bool empty() const noexcept { return age_.empty(); }
  [[nodiscard]] bool is_old(time_point now) const noexcept { return age_.old(now); }
  /// The frame may only be handed over to the link's holder. `settle` makes sure that it has left.
  void submit(bool urgent = false);
  void settle() {
    if (std::exchange(owes_flush_, false)) [[unlikely]]
      link_.flush();
  }
  [[nodiscard]] peer_link& link() const noexcept { return link_; }
  [[nodiscard]] const message_engine& net() const noexcept { return net_; }

  /// Takes a buffer to write in, or gives it back.
  void take_buffer();
  void drop_buffer() noexcept { frame_ = {}; }

 private:
  /// No record has this kind.
  static constexpr std::uint32_t no_run = ~std::uint32_t{0};

  template <std::size_t Count>
  [[gnu::always_inline]] [[nodiscard]] bool is_run_of(
      std::uint32_t kind, const std::array<std::uint64_t, Count>& shared) const noexcept {
    bool is_same = run_kind_ == kind;
    for (std::size_t index = 0; index < Count; ++index)
      is_same = is_same && run_shared_[index] == shared[index];
    return is_same;
  }

  /// Gives the place of an entry at the end of such a run, which it opens if it must.
  std::byte* begin_entry(std::uint32_t kind, std::span<const std::uint64_t> shared,
                         std::size_t size);

  /// Of the open run's body.
  [[nodiscard]] std::size_t run_size() const noexcept {
    return static_cast<std::size_t>(next_ - frame_.data()) - run_start_ - qos::record_header_size;
  }

  /// The end of the frame, with that much room behind it.
  std::byte* room_for(std::size_t size) {
    if (run_kind_ != no_run) frame_.resize(static_cast<std::size_t>(next_ - frame_.data()));
    frame_.reserve(frame_.size() + size);
    return frame_.data() + frame_.size();
  }

  void end_run() noexcept {
    if (run_kind_ == no_run) return;
    qos::write_record_header(frame_.data() + run_start_, run_kind_, run_size());
    if (net_.recording() != nullptr) [[unlikely]]
      further_entries_ +=
          (static_cast<std::size_t>(next_ - frame_.data()) - first_entry_end_) / entry_size_;
    frame_.resize(static_cast<std::size_t>(next_ - frame_.data()));
    run_kind_ = no_run;
    limit_ = nullptr;
  }

  /// Sends the batch if it is due, or else says how far the open run may grow unwatched.
  void review_run(std::size_t entry_size);

  peer_link& link_;
  message_engine& net_;
  std::uint32_t run_kind_ = no_run;
  bool owes_flush_ = false;
  /// While a run is open, the frame ends here, whatever size its buffer has.
  std::byte* next_ = nullptr;
  /// An entry may start below this without a look at the clock, the credit or the buffer's size.
  std::byte* limit_ = nullptr;
  std::array<std::uint64_t, most_shared_numbers> run_shared_{};
  std::size_t run_start_ = 0;
  /// These three are for statistics.
  std::size_t first_entry_end_ = 0;
  std::size_t entry_size_ = 1;
  std::size_t further_entries_ = 0;
  fabric::buffer frame_;
  qos::batch age_;
};

}  // namespace odeon::detail
