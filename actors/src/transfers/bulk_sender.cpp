#include "transfers/bulk_sender.hpp"

#include "transfers/bulk_table.hpp"

namespace odeon::detail {

caf::message_handler bulk_sender::handlers() {
  using acceptance = heard<bulk_note::kind::accept>;
  using refusal = heard<bulk_note::kind::turn_down>;
  return {handler<chunk_end>([this](chunk_end) { advance(); }),
          handler<acceptance>([this](const acceptance& news) { on_accept(news.note.key); }),
          handler<refusal>(
              [this](const refusal& news) { on_break({news.note.code, news.note.text}); })};
}

void bulk_sender::on_start() {
  if (const std::optional<error> cause = table().refusal(link())) return on_break(*cause);
  if (!is_for_program()) return make_window();
  table().add_sender(id_, std::static_pointer_cast<bulk_sender>(shared_from_this()));
  table().tell(link(), {.id = id_, .label = label_, .bytes = data_.size()});
}

void bulk_sender::make_window() {
  chunks_.emplace(table().net(), link(), data_, 0,
                  put_window::limits{options_.chunk, options_.max_memory, true},
                  [this] { send(chunk_end{}); });
}

void bulk_sender::on_accept(const fabric::memory_key& key) {
  if (is_accepted_) reader::reject("a transfer is accepted twice");
  if (const std::optional<error> cause = table().refusal(link())) return on_break(*cause);
  is_accepted_ = true;
  if (is_for_program()) {
    epoch_ = table().net().transfers().begin();
    make_window();
  }
  if (data_.empty()) tell_progress(0);
  chunks_->open(key);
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

void bulk_sender::tell_progress(std::uint64_t done) {
  const bulk_note note{.what = bulk_note::kind::progress, .id = id_, .bytes = done};
  if (done != data_.size()) return table().tell(link(), note);
  // The receiver needs this rank until it has the last note.
  table().tell(link(), note,
               calling<void>([&count = table().net().transfers(),
                              epoch = *std::exchange(epoch_, std::nullopt)](const result<>&) {
                 count.end(epoch);
               }));
}

void bulk_sender::advance() {
  if (is_accepted_) {
    const std::size_t arrived = chunks_->collect();
    // The receiver takes its memory away as it stops, and its note may be slower.
    if (chunks_->was_refused())
      note_failure({errc::cancelled, "its receiver has stopped it"}, true);
    if (!chunks_->status()) note_failure(chunks_->status().error(), true);
    const std::size_t done = arrived == data_.size() ? arrived : arrived - arrived % options_.chunk;
    if (status_ && done != progress().done) {
      if (is_for_program()) link().counts.other_bytes_sent += done - progress().done;
      tell_progress(done);
      report({done, data_.size()});
    }
    if (status_) chunks_->issue(data_.size());
  }
  if (status_ ? !is_accepted_ || progress().done != data_.size() : chunks_ && chunks_->is_lending())
    return;
  chunks_.reset();
  end(status_);
}

void bulk_sender::leave() {
  table().forget_sender(id_);
  if (epoch_) table().net().transfers().end(*epoch_);
}

}  // namespace odeon::detail
