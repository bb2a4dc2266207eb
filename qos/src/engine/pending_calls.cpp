#include "odeon/qos/detail/engine/pending_calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "odeon/qos/detail/engine/run_head.hpp"

namespace odeon::detail {

void fail_followers(pending_operation leader, receiver_list& followers,
                    const error& cause) noexcept {
  while (!followers.empty()) {
    followers.take(&leader.receiver, 1);
    leader.finish(leader, nullptr, &cause);
  }
}

void pending_calls::take_reply(const qos::record& reply, std::span<const attachment> attached) {
  reader in{reply.body, handles_, peer_, attached};
  std::uint64_t token = 0;
  in.read(&token, sizeof token);
  if (reply.kind != error_reply) return take_value(token, in);
  const auto code = static_cast<errc>(in.read_byte());
  const fabric::bytes text = in.take(in.remaining());
  withdraw(token, {code, {reinterpret_cast<const char*>(text.data()), text.size()}});
}

bool pending_calls::add_followers(std::uint64_t token, receiver_list& followers) noexcept {
  const std::lock_guard guard{lock_};
  entry* const found = is_lost() ? nullptr : table_.find(token & ~master_waits);
  if (found != nullptr) found->followers = std::move(followers);
  return found != nullptr;
}

void pending_calls::take_values(std::uint64_t token, fabric::bytes entries,
                                std::size_t value_size) {
  const std::size_t entry_size = entry_size_for(value_size);
  if (entries.empty() || entries.size() % entry_size != 0)
    reader::reject("a run of replies has the wrong size");
  // A receiver may send, so it is not called under the lock.
  std::array<void*, 128> receivers;  // NOLINT(*-member-init): filled as far as it is read.
  for (std::size_t left = entries.size() / entry_size; left != 0;) {
    std::unique_lock guard{lock_};
    entry* const found = table_.find(token & ~master_waits);
    if (found == nullptr) {
      if (is_lost()) return;
      reader::reject("a reply answers no pending operation");
    }
    pending_operation call = found->next;
    const std::size_t count = std::min({left, receivers.size(), 1 + found->followers.size()});
    receivers[0] = call.receiver;
    if (count > 1) found->followers.take(&receivers[1], count - 1);
    advance(token, *found);
    guard.unlock();

    for (void* const each : std::span{receivers}.first(count)) {
      reader value{entries.first(value_size), handles_, peer_};
      entries = entries.subspan(entry_size);
      call.receiver = each;
      call.finish(call, &value, nullptr);
    }
    left -= count;
  }
}

void pending_calls::withdraw(std::uint64_t token, const error& cause) {
  take(token, "an error answers no pending operation", [&](const pending_operation& found) {
    const error named = name_failure(found.name, peer_, cause);
    found.finish(found, nullptr, &named);
  });
}

void pending_calls::fail_all(const error& cause) {
  std::vector<std::uint64_t> tokens;
  std::unique_lock guard{lock_};
  table_.for_each([&](std::uint64_t token, const entry&) { tokens.push_back(token); });
  guard.unlock();
  for (const std::uint64_t token : tokens) {
    // A run leaves the table whole. A reply finds its call by its place in the run, and so would
    // find the wrong one in what is left of it.
    guard.lock();
    std::optional<entry> run = table_.take(token);
    guard.unlock();
    if (!run) continue;
    const error named = name_failure(run->next.name, peer_, cause);
    run->next.finish(run->next, nullptr, &named);
    fail_followers(run->next, run->followers, named);
  }
}

void pending_calls::note_loss(const error& cause) {
  status_ = cause;
  is_lost_.store(true);
}

void pending_calls::throw_loss() const {
  throw error{loss()};
}

void pending_calls::describe_waits(std::vector<std::string>& waits) const {
  std::map<std::string_view, std::size_t> counts;
  {
    const std::lock_guard guard{lock_};
    table_.for_each([&](std::uint64_t, const entry& each) {
      counts[each.next.name] += 1 + each.followers.size();
    });
  }
  for (const auto& [name, count] : counts)
    waits.push_back(fmt::format("{} {} to rank {}", count, name, peer_));
}

}  // namespace odeon::detail
