#include "transfers/bulk_sender.hpp"

#include <algorithm>

namespace odeon::detail {

void bulk_sender::accept(const fabric::memory_key& key) {
  if (key_) reader::reject("a transfer is accepted twice");
  key_ = key;
  epoch_ = net_.transfers().begin();
  if (data_.empty()) owner_.tell({.what = bulk_note::kind::progress, .id = id_});
  advance();
}

void bulk_sender::fail(const error& cause, bool tells_receiver) {
  note_failure(cause, tells_receiver);
  advance();
}

void bulk_sender::note_failure(const error& cause, bool tells_receiver) {
  if (!status_) return;
  status_ = cause;
  if (tells_receiver)
    owner_.tell(
        {.what = bulk_note::kind::withdraw, .id = id_, .code = cause.code(), .text = cause.what()});
}

void bulk_sender::chunk::on_completion(fabric::completion& event) noexcept {
  has_ended = true;
  if (!event.status) {
    // The receiver takes its memory away as it stops, and its note may be slower.
    const bool was_turned_down = event.status.error().code() == errc::invalid_argument;
    owner.note_failure(was_turned_down ? error{errc::cancelled, "its receiver has stopped it"}
                                       : event.status.error(),
                       true);
  }
  owner.advance();
}

void bulk_sender::advance() {
  const std::size_t before = done_;
  for (; !under_way_.empty() && under_way_.front().has_ended; under_way_.pop_front())
    if (status_) done_ += under_way_.front().size;
  if (done_ != before) {
    if (core_) link_.counts.other_bytes_sent += done_ - before;
    owner_.tell({.what = bulk_note::kind::progress, .id = id_, .bytes = done_});
    if (core_) core_->report({done_, data_.size()});
  }
  while (status_ && key_ && issued_ < data_.size()) {
    const std::size_t size = std::min(options_.chunk, data_.size() - issued_);
    if (!under_way_.empty() && issued_ - done_ + size > options_.max_memory) break;
    transfer* const context = &under_way_.emplace_back(*this, size);
    const result<> started = link_.endpoint().put(link_.route(), *key_, issued_, &data_[issued_],
                                                  {.run = size}, net_.completions(), context);
    issued_ += size;
    if (started) continue;
    under_way_.pop_back();
    note_failure(started.error(), true);
  }
  if (!under_way_.empty() || (status_ && !key_)) return;
  if (core_) core_->finish(status_);
  // The link's later frames wait for this one, so the link cannot go on.
  if (!core_ && !status_ && status_.error().code() != errc::shutdown)
    net_.lose(link_, status_.error());
  if (epoch_) net_.transfers().end(*epoch_);
  std::exchange(owner_.on_end, nullptr)();
}

}  // namespace odeon::detail
