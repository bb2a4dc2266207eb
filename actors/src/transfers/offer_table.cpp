#include "transfers/offer_table.hpp"

#include <algorithm>

#include "odeon/actors/detail/external/external_peer.hpp"

namespace odeon::detail {

void offer_table::add(std::shared_ptr<bulk_receiver> receiver) {
  const std::uint64_t label = receiver->label();
  waiting_.emplace(label, std::move(receiver));
  match(label);
}

void offer_table::match(std::uint64_t label) {
  if (!waiting_.contains(label) || !offers_.contains(label)) return;
  const auto oldest = waiting_.lower_bound(label);
  pair_up(oldest->second, offers_.extract(offers_.lower_bound(label)).mapped());
  waiting_.erase(oldest);
}

void offer_table::pair_up(const std::shared_ptr<bulk_receiver>& receiver, const bulk_note& offer) {
  if (!paired_.emplace(offer.id, receiver).second) reader::reject("two transfers have one number");
  receiver->paired_id = offer.id;
  receiver->pass(offer);
}

void offer_table::forget(const bulk_receiver& receiver) {
  const auto erase_from = [&](auto& table, std::uint64_t key) {
    const auto [first, last] = table.equal_range(key);
    const auto found =
        std::find_if(first, last, [&](const auto& each) { return each.second.get() == &receiver; });
    if (found != last) table.erase(found);
  };
  receiver.paired_id ? erase_from(paired_, *receiver.paired_id)
                     : erase_from(waiting_, receiver.label());
}

void offer_table::on_note(const bulk_note& note) {
  if (note.what == bulk_note::kind::offer) {
    if (link_.external() != nullptr) external_of(link_)->check_offers(offers_.size());
    offers_.emplace(note.label, note);
    return match(note.label);
  }
  // One that this end has turned down is in no table.
  if (const auto found = paired_.find(note.id); found != paired_.end())
    return found->second->pass(note);
  if (note.what != bulk_note::kind::withdraw) return;
  for (auto& [label, each] : offers_) {
    if (each.id != note.id) continue;
    const std::uint64_t size = each.bytes;
    each = note;
    each.bytes = size;
  }
}

void offer_table::break_all(const error& cause) const {
  for (const auto& [label, each] : waiting_) each->send(transfer_break{cause});
  for (const auto& [id, each] : paired_) each->send(transfer_break{cause});
}

}  // namespace odeon::detail
