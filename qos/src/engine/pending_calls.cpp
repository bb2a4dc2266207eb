#include "odeon/qos/detail/engine/pending_calls.hpp"

#include <fmt/format.h>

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
