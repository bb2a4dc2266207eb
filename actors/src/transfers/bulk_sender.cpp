#include "transfers/bulk_sender.hpp"

#include <algorithm>

#include "transfers/bulk_table.hpp"

namespace odeon::detail {

caf::message_handler bulk_sender::handlers() {
  using acceptance = heard<bulk_note::kind::accept>;
  using refusal = heard<bulk_note::kind::turn_down>;
  return {handler<chunk_end>([this](const chunk_end& news) { on_chunk_end(news); }),
          handler<acceptance>([this](const acceptance& news) { on_accept(news.note.key); }),
          handler<refusal>(
              [this](const refusal& news) { on_break({news.note.code, news.note.text}); })};
}

void bulk_sender::on_start() {
  if (const std::optional<error> cause = table().refusal(link())) return on_break(*cause);
  if (!is_for_program()) return register_data();
  table().add_sender(id_, std::static_pointer_cast<bulk_sender>(shared_from_this()));
  table().tell(link(), {.id = id_, .label = label_, .bytes = data_.size()});
}

void bulk_sender::register_data() {
  if (data_.size() < smallest_attachment || !link().endpoint().path_to(link().route()).has_rdma)
    return;
  if (result<fabric::region> known = link().endpoint().register_source(data_))
    source_ = std::move(*known);
}

void bulk_sender::on_accept(const fabric::memory_key& key) {
  if (key_) reader::reject("a transfer is accepted twice");
  if (const std::optional<error> cause = table().refusal(link())) return on_break(*cause);
  key_ = key;
  if (is_for_program()) {
    epoch_ = table().net().transfers().begin();
    register_data();
  }
  if (data_.empty()) tell_progress(0);
  // The fabric copies data into messages until it has a lease on the receiver's memory. It has one
  // by the time that its first operation ends.
  if (source_) start_chunk(0);
  advance();
}

void bulk_sender::on_exit() {
  note_failure({errc::cancelled, "its sender has stopped it"}, true);
  advance();
}

void bulk_sender::on_break(const error& cause) {
  note_failure(cause, false);
  advance();
}

void bulk_sender::note_failure(const error& cause, bool tells_receiver) {
  if (!status_) return;
  status_ = cause;
  if (tells_receiver)
    table().tell(
        link(),
        {.what = bulk_note::kind::withdraw, .id = id_, .code = cause.code(), .text = cause.what()});
}

void bulk_sender::chunk::on_completion(fabric::completion& event) noexcept {
  owner.send(chunk_end{this, std::move(event.status)});
}

void bulk_sender::on_chunk_end(const chunk_end& news) {
  news.which->has_ended = true;
  if (!news.status) {
    // The receiver takes its memory away as it stops, and its note may be slower.
    const bool was_turned_down = news.status.error().code() == errc::invalid_argument;
    note_failure(was_turned_down ? error{errc::cancelled, "its receiver has stopped it"}
                                 : news.status.error(),
                 true);
  }
  advance();
}

/// One of no bytes reads a byte of the receiver's instead.
void bulk_sender::start_chunk(std::size_t size) {
  // An external peer's endpoint goes with its link, and the news may still be in the mailbox.
  if (link().is_lost()) return note_failure(link().refusal(), false);
  fabric::endpoint& wire = link().endpoint();
  fabric::completion_queue& queue = table().net().completions();
  transfer* const context = &under_way_.emplace_back(*this, size);
  const result<> started =
      size == 0 ? wire.get(link().route(), *key_, 0, &probed_, {.run = 1}, queue, context)
                : wire.put(link().route(), *key_, issued_, &data_[issued_], {.run = size}, queue,
                           context);
  issued_ += size;
  if (started) return;
  under_way_.pop_back();
  note_failure(started.error(), true);
}

void bulk_sender::tell_progress(std::uint64_t done) {
  const bulk_note note{.what = bulk_note::kind::progress, .id = id_, .bytes = done};
  if (done != data_.size()) return table().tell(link(), note);
  // Whoever learns that all is there may free the memory.
  source_.reset();
  // The receiver needs this rank until it has the last note.
  table().tell(link(), note,
               calling<void>([&count = table().net().transfers(),
                              epoch = *std::exchange(epoch_, std::nullopt)](const result<>&) {
                 count.end(epoch);
               }));
}

void bulk_sender::advance() {
  std::uint64_t done = progress().done;
  for (; !under_way_.empty() && under_way_.front().has_ended; under_way_.pop_front())
    if (status_) done += under_way_.front().size;
  if (done != progress().done) {
    if (is_for_program()) link().counts.other_bytes_sent += done - progress().done;
    tell_progress(done);
    report({done, data_.size()});
  }
  while (status_ && key_ && issued_ < data_.size()) {
    const std::size_t size = std::min(options_.chunk, data_.size() - issued_);
    if (!under_way_.empty() &&
        (under_way_.front().size == 0 || issued_ - done + size > options_.max_memory))
      break;
    start_chunk(size);
  }
  if (!under_way_.empty() || (status_ && !key_)) return;
  source_.reset();
  end(status_);
}

void bulk_sender::leave() {
  table().forget_sender(id_);
  if (epoch_) table().net().transfers().end(*epoch_);
}

}  // namespace odeon::detail
