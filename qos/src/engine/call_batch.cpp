#include "odeon/qos/detail/engine/call_batch.hpp"

#include <algorithm>
#include <memory>

#include "odeon/fabric/detail/base/attempt.hpp"

namespace odeon::detail {
namespace {

/// Calls that no reply will reach. They fail with this object.
class stranded_calls {
 public:
  stranded_calls(const pending_operation& leader, receiver_list&& receivers, error cause) noexcept
      : call_{leader}, receivers_{std::move(receivers)}, cause_{std::move(cause)} {}
  stranded_calls(const stranded_calls&) = delete;
  stranded_calls& operator=(const stranded_calls&) = delete;
  ~stranded_calls() { fail_followers(call_, receivers_, cause_); }

 private:
  pending_operation call_;
  receiver_list receivers_;
  error cause_;
};

}  // namespace

void call_batch::take_buffer() {
  frame_ = net_.endpoint().buffers().take(sizeof(qos::frame_header));
}

std::byte* call_batch::open_run(std::uint32_t kind, std::uint64_t token,
                                std::span<const std::uint64_t> numbers, std::size_t room) {
  end_run();
  std::byte* const record = room_for(qos::record_header_size + room);
  run_kind_ = kind;
  run_token_ = token;
  run_start_ = frame_.size();
  std::ranges::copy(numbers, run_numbers_.begin());
  leader_ = {};
  return record + qos::record_header_size;
}

bool call_batch::make_room_for_follower() noexcept {
  return has_room_in_run(entry_size_) && attempt<void>([this] {
           followers_.reserve(net_.endpoint().buffers(), 1);
           next_ = room_for(entry_size_);
         });
}

void call_batch::review_run() noexcept {
  // The last entry is in the run, and cannot be refused any more.
  if (const result<> done = attempt<void>([this] { send_or_grow_run(); }); !done)
    net_.fail(done.error());
}

void call_batch::hand_over_followers() noexcept {
  receiver_list followers = std::exchange(followers_, {});
  if (link_.pending.add_followers(run_token_, followers)) [[likely]]
    return;
  const error cause =
      link_.is_lost() ? link_.refusal() : error{errc::shutdown, "the runtime closed first"};
  // Not here while the rank runs, since a receiver may send.
  net_.run_soon(
      [calls = std::make_unique<stranded_calls>(
           leader_, std::move(followers),
           name_failure(leader_.name, link_.rank(), cause))]() mutable { calls.reset(); });
}

void call_batch::submit(bool urgent) {
  end_run();
  age_.clear();
  owes_flush_ |= link_.submit(frame_, urgent, std::exchange(further_entries_, 0));
  // The link keeps a frame that is large, or that was handed over.
  frame_.size() != 0 ? frame_.resize(sizeof(qos::frame_header)) : take_buffer();
}

void call_batch::send_or_grow_run() {
  // A producer that turns slow is noticed this many entries late.
  constexpr std::size_t most_unwatched = 128;
  const auto size = static_cast<std::size_t>(next_ - frame_.data());
  const bool was_unwatched = std::exchange(limit_, nullptr) != nullptr;
  if (age_.add(size, link_.bursts(), net_.time()) ||
      (was_unwatched && age_.is_overdue(net_.time().now())))
    return submit();
  if (!age_.is_long() || run_size() <= 4 * entry_size_) return;
  const std::size_t allowance =
      std::min({run_size(), most_unwatched * entry_size_, qos::full_batch_size - size,
                link_.max_message() - run_size()}) /
      entry_size_ * entry_size_;
  if (leader_.finish != nullptr)
    followers_.reserve(net_.endpoint().buffers(), allowance / entry_size_);
  next_ = room_for(allowance);
  limit_ = next_ + allowance;
}

}  // namespace odeon::detail
