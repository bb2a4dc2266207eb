#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "odeon/qos/detail/engine/message_engine.hpp"
#include "odeon/qos/detail/engine/run_head.hpp"

namespace odeon::detail {

/// One sender's calls and replies for one peer, until they leave as one frame. It belongs to that
/// sender.
class call_batch {
 public:
  call_batch(message_engine& net, peer_link& link) noexcept : link_{link}, net_{net} {}

  /// Adds an entry of `Size` bytes, which `fill(short_writer&)` writes, to the open run. Returns
  /// false, having done nothing, if that is another run, or if it is time to look at the link.
  template <std::size_t Size>
  [[gnu::always_inline]] bool try_extend(const auto& head, const auto& fill) {
    if (next_ >= limit_ || !is_run_of(head)) return false;
    extend<Size>(fill);
    return true;
  }

  /// An answer to what the peer just said leaves at once, and alone. Returns false, having done
  /// nothing, if this is none, or if it cannot be written straight into a shared ring.
  template <std::size_t Size, class Head>
  [[gnu::always_inline]] bool try_send_alone(const Head& head, const auto& fill) {
    if constexpr (Head::largest_size + Size <= peer_link::largest_in_place) {
      return empty() && link_.bursts().has_heard() &&
             link_.try_send_in_place(lane::calls, [&](std::byte* record) {
               short_writer out{record + qos::record_header_size};
               head.write(out);
               fill(out);
               const auto size = static_cast<std::size_t>(out.next - record);
               qos::write_record_header(record, head.kind, size - qos::record_header_size);
               return size;
             });
    }
    return false;
  }

  /// Adds such an entry in any case, and sends the batch if it is due.
  template <std::size_t Size, class Head>
  void add(const Head& head, const auto& fill) {
    static_assert(Size <= largest_run_entry);
    if (is_run_of(head) && has_room_in_run(Size)) {
      next_ = room_for(Size);
    } else {
      short_writer out{open_run(head.kind, head.token, head.numbers, Head::largest_size + Size)};
      head.write(out);
      next_ = out.next;
      first_entry_end_ = static_cast<std::size_t>(next_ - frame_.data()) + Size;
      entry_size_ = Size;
    }
    extend<Size>(fill);
    review_run();
  }

  /// If the call with that token has just opened a run, later ones that finish alike may follow it.
  void note_leader(std::uint64_t token, const pending_operation& leader) noexcept {
    if (run_kind_ == no_run || run_token_ != token) return;
    leader_ = leader;
    // No room for followers has been reserved yet.
    close_fast_path();
  }

  /// Whether a call could follow in the open run. `head.token` holds only its flags.
  [[gnu::always_inline]] [[nodiscard]] bool is_led_like(const pending_operation& call,
                                                        auto head) const noexcept {
    const bool has_flags = (run_token_ & master_waits) == head.token;
    head.token = run_token_;
    return is_run_of(head) && leader_.finish == call.finish && has_flags;
  }

  /// As `try_extend` for such a call. It needs no place of its own in the link's table.
  template <std::size_t Size>
  [[gnu::always_inline]] bool try_follow(void* receiver, const auto& fill) {
    if (next_ >= limit_) return false;
    extend<Size>(fill);
    followers_.push(receiver);
    return true;
  }

  /// As `add` for such a call. Returns false, having done nothing, if the run cannot grow.
  template <std::size_t Size>
  bool follow(void* receiver, const auto& fill) noexcept {
    if (!make_room_for_follower()) return false;
    extend<Size>(fill);
    followers_.push(receiver);
    review_run();
    return true;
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

  template <bool HasToken, std::size_t Count>
  [[gnu::always_inline]] [[nodiscard]] bool is_run_of(
      const run_head<HasToken, Count>& head) const noexcept {
    bool is_same = run_kind_ == head.kind && (!HasToken || run_token_ == head.token);
    for (std::size_t index = 0; index < Count; ++index)
      is_same = is_same && run_numbers_[index] == head.numbers[index];
    return is_same;
  }

  template <std::size_t Size>
  [[gnu::always_inline]] void extend(const auto& fill) {
    short_writer out{std::exchange(next_, next_ + Size)};
    fill(out);
  }

  /// Gives the place of a new run's body, with that much room.
  std::byte* open_run(std::uint32_t kind, std::uint64_t token,
                      std::span<const std::uint64_t> numbers, std::size_t room);

  [[nodiscard]] bool has_room_in_run(std::size_t size) const noexcept {
    return run_size() + size <= link_.max_message();
  }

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
    if (!followers_.empty()) hand_over_followers();
  }

  /// Sends the batch if it is due, or else says how far the open run may grow unwatched.
  void review_run() noexcept;
  void send_or_grow_run();
  [[nodiscard]] bool make_room_for_follower() noexcept;
  void hand_over_followers() noexcept;

  peer_link& link_;
  message_engine& net_;
  std::uint32_t run_kind_ = no_run;
  bool owes_flush_ = false;
  /// While a run is open, the frame ends here, whatever size its buffer has.
  std::byte* next_ = nullptr;
  /// An entry may start below this without a look at the clock, the credit or the buffer's size.
  std::byte* limit_ = nullptr;
  std::uint64_t run_token_ = 0;
  std::array<std::uint64_t, most_shared_numbers> run_numbers_{};
  /// The open run's first call, if others may follow it. Those enter the table when the run ends.
  pending_operation leader_{};
  receiver_list followers_;
  std::size_t run_start_ = 0;
  std::size_t entry_size_ = 1;
  /// These two are for statistics.
  std::size_t first_entry_end_ = 0;
  std::size_t further_entries_ = 0;
  fabric::buffer frame_;
  qos::batch age_;
};

}  // namespace odeon::detail
