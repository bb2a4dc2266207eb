#include "odeon/qos/detail/engine/pending_calls.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <map>
#include <string_view>

namespace odeon::detail {

void pending_calls::take_reply(const qos::record& reply) {
  reader in{reply.body, handles_, peer_};
  std::uint64_t token = 0;
  in.read(&token, sizeof token);
  if (reply.kind != error_reply) return take_value(token, in);
  const auto code = static_cast<errc>(in.read_byte());
  const fabric::bytes text = in.take(in.remaining());
  withdraw(token, {code, {reinterpret_cast<const char*>(text.data()), text.size()}});
}

void pending_calls::take_values(fabric::bytes run, std::size_t value_size) {
  const std::size_t entry_size = sizeof(std::uint64_t) + value_size;
  if (run.empty() || run.size() % entry_size != 0)
    reader::reject("a run of replies has the wrong size");
  const auto token_at = [](const std::byte* entry) {
    std::uint64_t token = 0;
    std::memcpy(&token, entry, sizeof token);
    return token & ~master_waits;
  };
  // Several under one lock, so that their receivers are fetched from memory together.
  std::array<pending_operation, 32> taken;  // NOLINT(*-member-init): filled as far as it is read.
  for (const std::byte *entry = run.data(), *end = entry + run.size(); entry != end;) {
    std::size_t count = 0;
    lock_.lock();
    for (const std::byte* next = entry; count < taken.size() && next != end; next += entry_size) {
      const std::uint64_t token = token_at(next);
      const pending_operation* const found = table_.find(token);
      if (found == nullptr) break;
      __builtin_prefetch(found->receiver, 1);
      __builtin_prefetch(static_cast<const std::byte*>(found->receiver) + 40, 1);
      taken[count++] = *found;
      table_.erase(token);
    }
    lock_.unlock();
    if (count == 0) [[unlikely]] {
      if (!is_lost()) reader::reject("a reply answers no pending operation");
      entry += entry_size;
    }
    for (const pending_operation& each : std::span{taken}.first(count)) {
      reader value{{entry + sizeof(std::uint64_t), value_size}, handles_, peer_};
      each.finish(each, &value, nullptr);
      entry += entry_size;
    }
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
  {
    const std::lock_guard guard{lock_};
    table_.for_each([&](std::uint64_t token, const auto&) { tokens.push_back(token); });
  }
  for (const std::uint64_t token : tokens) withdraw(token, cause);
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
    table_.for_each([&](std::uint64_t, const auto& operation) { ++counts[operation.name]; });
  }
  for (const auto& [name, count] : counts)
    waits.push_back(fmt::format("{} {} to rank {}", count, name, peer_));
}

}  // namespace odeon::detail
