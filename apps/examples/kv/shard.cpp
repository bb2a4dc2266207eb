#include "shard.hpp"

#include <algorithm>
#include <utility>

namespace kv {
namespace {

template <class T>
void drop_repeats(std::vector<T>& all) {
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
}

}  // namespace

const receipt* shard::receipt_of(std::uint64_t client) const {
  for (const auto* each : {&receipts_, &older_receipts_})
    if (const auto found = each->find(client); found != each->end()) return &found->second;
  return nullptr;
}

void shard::keep(receipt latest, odeon::time_point now) {
  if (now - aged_at_ > receipts_last) {
    older_receipts_ = std::exchange(receipts_, {});
    aged_at_ = now;
  }
  const std::uint64_t client = latest.client;
  receipts_.insert_or_assign(client, std::move(latest));
}

code shard::write(const record& change) {
  if (change.what == code::del) return values_.erase(change.key) ? code::done : absence();
  values_.put(change.key, change.value);
  return code::done;
}

std::string shard::apply(const batch& asked, odeon::time_point now) {
  const receipt* earlier = receipt_of(asked.client);
  if (earlier != nullptr && earlier->serial > asked.serial)
    throw odeon::error{odeon::errc::cancelled, "its client has sent a later batch"};
  // The outcomes of the writes. A batch that comes again finds them here.
  std::string written;
  if (earlier != nullptr && earlier->serial == asked.serial) written = earlier->outcomes;
  std::size_t writes = 0;

  values_.prefetch(asked.operations);
  std::string outcomes;
  outcomes.reserve(std::min<std::size_t>(2 * asked.operations.size(), 1 << 16));
  for (std::string_view rest = asked.operations; !rest.empty();) {
    const record next = take_record(rest);
    if (next.what != code::get) {
      if (writes == written.size()) written += static_cast<char>(write(next));
      append(outcomes, {static_cast<code>(written[writes++])});
      // Also for a repeat, which a new backup may not have yet.
      if (has_backup_) unsent_.keys.emplace_back(next.key);
    } else if (outcomes.size() >= full_message) {
      append(outcomes, {code::later});
    } else {
      const std::optional<std::string_view> value = values_.find(next.key);
      append(outcomes, value ? record{code::done, {}, *value} : record{absence()});
    }
  }
  if (writes != 0) {
    keep({asked.client, asked.serial, std::move(written)}, now);
    if (has_backup_) unsent_.clients.push_back(asked.client);
  }
  return outcomes;
}

void shard::change_backup(bool has_backup) {
  has_backup_ = is_restoring_ = has_backup;
  if (!has_backup) {
    unsent_ = last_sent_ = {};
    unrestored_ = std::vector<std::string>{};
    return;
  }
  unrestored_ = values_.keys();
  for (const auto* each : {&receipts_, &older_receipts_})
    for (const auto& [client, kept] : *each) unsent_.clients.push_back(client);
}

void shard::describe(const std::string& key, std::string& changes) const {
  const std::optional<std::string_view> value = values_.find(key);
  append(changes, value ? record{code::put, key, *value} : record{code::del, key});
}

update shard::next_update() {
  last_sent_ = std::exchange(unsent_, {});
  drop_repeats(last_sent_.keys);
  drop_repeats(last_sent_.clients);
  update news;
  for (const std::string& key : last_sent_.keys) describe(key, news.changes);
  for (const std::uint64_t client : last_sent_.clients)
    if (const receipt* kept = receipt_of(client)) news.receipts.push_back(*kept);

  const std::size_t full = news.changes.size() + full_message;
  for (; !unrestored_.empty() && news.changes.size() < full; unrestored_.pop_back()) {
    describe(unrestored_.back(), news.changes);
    last_sent_.keys.push_back(std::move(unrestored_.back()));
  }
  is_restoring_ = !unrestored_.empty();
  if (!is_restoring_) unrestored_.shrink_to_fit();
  news.is_whole = is_whole_ && !is_restoring_;
  return news;
}

void shard::take_back_update() {
  const backlog again = std::exchange(last_sent_, {});
  unsent_.keys.insert(unsent_.keys.end(), again.keys.begin(), again.keys.end());
  unsent_.clients.insert(unsent_.clients.end(), again.clients.begin(), again.clients.end());
}

void shard::take(update news, odeon::time_point now) {
  for (std::string_view rest = news.changes; !rest.empty();) write(take_record(rest));
  for (receipt& each : news.receipts) keep(std::move(each), now);
  is_whole_ = news.is_whole;
}

}  // namespace kv
