#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "odeon/fabric/detail/base/biased_lock.hpp"
#include "odeon/fabric/result.hpp"
#include "odeon/qos/detail/engine/lane.hpp"
#include "odeon/qos/detail/engine/reader.hpp"
#include "odeon/qos/detail/engine/receiver_list.hpp"
#include "odeon/qos/detail/protocols/pending_table.hpp"

namespace odeon::detail {

struct pending_operation {
  const char* name;
  void* receiver;
  /// Given either a value to decode or a failure.
  void (*finish)(const pending_operation& self, reader* value, const error* failure) noexcept;
};

/// Fails each operation that follows that one in a run.
void fail_followers(pending_operation leader, receiver_list& followers,
                    const error& cause) noexcept;

/// The operations that wait for one peer's reply. Any thread may call it.
class pending_calls {
 public:
  pending_calls(int peer, handle_table* handles) noexcept : peer_{peer}, handles_{handles} {}

  /// Returns the token that the reply must carry. Throws once the peer is lost.
  [[gnu::always_inline]] std::uint64_t add(const pending_operation& operation) {
    lock_.lock();
    const std::lock_guard guard{lock_, std::adopt_lock};
    if (is_lost()) [[unlikely]]
      throw_loss();
    return table_.emplace(operation.name, operation.receiver, operation.finish);
  }

  /// Makes that token stand for more operations like its own, one after the other. Returns false,
  /// and leaves them to the caller, if its own has been failed or is about to be.
  [[nodiscard]] bool add_followers(std::uint64_t token, receiver_list& followers) noexcept;

  /// Completes the operation with that token. Throws if there is none.
  [[gnu::always_inline]] void take_value(std::uint64_t token, reader& value) {
    take(token, "a reply answers no pending operation",
         [&](const pending_operation& found) { found.finish(found, &value, nullptr); });
  }
  /// Does that for each entry of a run, which holds a value of that size.
  void take_values(std::uint64_t token, fabric::bytes entries, std::size_t value_size);
  /// Completes the operation that a reply record names. Throws if there is none.
  void take_reply(const qos::record& reply, std::span<const attachment> attached = {});
  /// Fails one operation, such as one whose request never left.
  void withdraw(std::uint64_t token, const error& cause);
  void fail_all(const error& cause);

  /// Once, by the poller. Refuses every later operation.
  void note_loss(const error& cause);
  [[nodiscard]] bool is_lost() const noexcept { return is_lost_.load(std::memory_order_acquire); }
  /// Only once it is lost.
  [[nodiscard]] const error& loss() const noexcept { return status_.error(); }

  void describe_waits(std::vector<std::string>& waits) const;

 private:
  struct entry {
    entry(const char* name, void* receiver, decltype(pending_operation::finish) finish) noexcept
        : next{name, receiver, finish} {}

    pending_operation next;
    receiver_list followers;
  };

  /// Under the lock, once the entry's next operation has been taken.
  [[gnu::always_inline]] void advance(std::uint64_t token, entry& found) noexcept {
    found.followers.empty() ? table_.erase(token) : found.followers.take(&found.next.receiver, 1);
  }

  /// Calls `finish(operation)`, unless the loss of the peer has failed that operation already.
  [[gnu::always_inline]] void take(std::uint64_t token, const char* complaint, const auto& finish) {
    lock_.lock();
    entry* const found = table_.find(token & ~master_waits);
    if (found == nullptr) [[unlikely]] {
      lock_.unlock();
      if (!is_lost()) reader::reject(complaint);
      return;
    }
    const pending_operation taken = found->next;
    advance(token, *found);
    lock_.unlock();
    finish(taken);
  }
  [[noreturn]] void throw_loss() const;

  std::atomic<bool> is_lost_{false};
  mutable biased_lock lock_;
  qos::pending_table<entry> table_;
  int peer_;
  handle_table* handles_;
  /// Set before `is_lost_`.
  result<> status_;
};

}  // namespace odeon::detail
