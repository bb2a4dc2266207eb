#include "odeon/qos/detail/engine/call_batch.hpp"

#include <algorithm>

namespace odeon::detail {

void call_batch::take_buffer() {
  frame_ = net_.endpoint().buffers().take(sizeof(qos::frame_header));
}

std::byte* call_batch::begin_entry(std::uint32_t kind, std::span<const std::uint64_t> shared,
                                   std::size_t size) {
  const bool extends = run_kind_ == kind &&
                       std::ranges::equal(shared, std::span{run_shared_}.first(shared.size())) &&
                       run_size() + size <= link_.max_message();
  if (!extends) end_run();
  short_writer out{
      room_for(qos::record_header_size + shared.size() * short_writer::largest_size + size)};
  if (!extends) {
    run_kind_ = kind;
    run_start_ = frame_.size();
    out.next += qos::record_header_size;
    std::ranges::copy(shared, run_shared_.begin());
    for (const std::uint64_t each : shared) out.write_size(each);
    entry_size_ = size;
    first_entry_end_ = static_cast<std::size_t>(out.next - frame_.data()) + size;
  }
  next_ = out.next + size;
  return out.next;
}

void call_batch::submit(bool urgent) {
  end_run();
  age_.clear();
  owes_flush_ |= link_.submit(frame_, urgent, std::exchange(further_entries_, 0));
  // The link keeps a frame that is large, or that was handed over.
  frame_.size() != 0 ? frame_.resize(sizeof(qos::frame_header)) : take_buffer();
}

void call_batch::review_run(std::size_t entry_size) {
  // A producer that turns slow is noticed this many entries late.
  constexpr std::size_t most_unwatched = 128;
  const auto size = static_cast<std::size_t>(next_ - frame_.data());
  const bool was_unwatched = std::exchange(limit_, nullptr) != nullptr;
  if (age_.add(size, link_.bursts(), net_.time()) ||
      (was_unwatched && age_.is_overdue(net_.time().now())))
    return submit();
  if (!age_.is_long() || run_size() <= 4 * entry_size) return;
  const std::size_t allowance =
      std::min({run_size(), most_unwatched * entry_size, qos::full_batch_size - size,
                link_.max_message() - run_size()}) /
      entry_size * entry_size;
  next_ = room_for(allowance);
  limit_ = next_ + allowance;
}

}  // namespace odeon::detail
