#include "transfers/bulk_receiver.hpp"

#include <fmt/format.h>

#include "transfers/bulk_table.hpp"

namespace odeon::detail {

caf::message_handler bulk_receiver::handlers() {
  using offer = heard<bulk_note::kind::offer>;
  using advance = heard<bulk_note::kind::progress>;
  using withdrawal = heard<bulk_note::kind::withdraw>;
  return {handler<advance>([this](const advance& news) { on_progress(news.note.bytes); }),
          handler<offer>([this](const offer& news) { on_offer(news.note); }),
          handler<withdrawal>([this](const withdrawal& news) {
            // It takes the place of an offer that was withdrawn before the ends met.
            if (!memory_) report({0, news.note.bytes});
            on_break({news.note.code, news.note.text});
          })};
}

void bulk_receiver::on_start() {
  if (const std::optional<error> cause = table().refusal(link())) return on_break(*cause);
  if (is_for_program())
    table().offers_from(link()).add(std::static_pointer_cast<bulk_receiver>(shared_from_this()));
}

void bulk_receiver::on_offer(const bulk_note& offer) {
  if (const std::optional<error> cause = table().refusal(link())) return on_break(*cause);
  report({0, offer.bytes});
  if (offer.bytes > into_.size())
    return turn_down({errc::too_large, fmt::format("its {} bytes do not fit the receiver's {}",
                                                   offer.bytes, into_.size())});
  const std::span<std::byte> filled = into_.first(offer.bytes);
  result<fabric::region> lent = link().external() != nullptr
                                    ? link().endpoint().register_memory(filled, link().route())
                                    : link().endpoint().register_memory(filled);
  if (!lent) return turn_down(lent.error());
  memory_ = std::move(*lent);
  table().tell(link(), {.what = bulk_note::kind::accept, .id = offer.id, .key = memory_->key()});
}

void bulk_receiver::on_progress(std::uint64_t done) {
  const bulk_progress before = progress();
  if (done < before.done || done > before.total)
    reader::reject("a transfer's progress lies outside it");
  count_up(link().counts.bytes_received, done - before.done);
  if (done == before.total) {
    memory_.reset();
    end({});
  }
  report({done, before.total});
}

void bulk_receiver::on_exit() {
  turn_down({errc::cancelled, "its receiver has stopped it"});
}

void bulk_receiver::turn_down(const error& cause) {
  if (paired_id)
    table().tell(link(), {.what = bulk_note::kind::turn_down,
                          .id = *paired_id,
                          .code = cause.code(),
                          .text = cause.what()});
  on_break(cause);
}

void bulk_receiver::on_break(const error& cause) {
  memory_.reset();
  end(cause);
}

void bulk_receiver::leave() {
  table().forget_receiver(*this);
}

}  // namespace odeon::detail
