#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "file/file_state.hpp"
#include "odeon/actors/tagged_message.hpp"
#include "odeon/runtime/detail/rank/io_support.hpp"
#include "select/message_header.hpp"

namespace odeon::io::detail {

struct agent_message {
  [[nodiscard]] int sender() const noexcept { return message.peer(); }
  [[nodiscard]] fabric::bytes body() const noexcept {
    return message.payload().subspan(sizeof head);
  }

  message_header head;
  tagged_message message;
};

/// The messages between the agents of one file, on ACK channels. Ranks are those of the job. It
/// belongs to the task that makes it, and to those that this starts.
class message_router {
 public:
  message_router(const team& ranks, const file_state& file);
  message_router(const message_router&) = delete;
  message_router& operator=(const message_router&) = delete;

  /// A message that has room for a body of that size.
  [[nodiscard]] fabric::buffer draft(const message_header& head, std::size_t size = 0) const;
  void send(int rank, fabric::buffer&& whole);
  /// Until that many bytes more would leave at most `limit` unacknowledged, or none are.
  task<> room_for(std::uint64_t size, std::uint64_t limit);

  /// Whether that rank shares memory with this one.
  [[nodiscard]] bool is_nearby(int rank) const;

  /// The oldest of its kind, or of one that stands for it. Only a `fragment` is awaited from a
  /// given rank.
  task<agent_message> next(message_kind kind, int sender = 0);
  std::optional<agent_message> try_next(message_kind kind, int sender = 0);
  /// Completes when something may have changed. Throws once the router is shut.
  future<> change();
  void wake();

  /// Fails every wait from now on. A loss in the team does so too.
  void shut(const error& cause);
  [[nodiscard]] const std::optional<error>& ending() const noexcept { return ending_; }

 private:
  void sort_in(tagged_message&& message);

  odeon::detail::io_support support_;
  const file_state& file_;
  tag label_;
  odeon::detail::retained<odeon::detail::executor> executor_;

  std::map<std::pair<message_kind, int>, std::deque<agent_message>> boxes_;
  std::uint64_t unacknowledged_ = 0;
  std::vector<completion<void>> waiting_;
  std::optional<error> ending_;

  std::shared_ptr<odeon::detail::loss_listener> losses_;
  subscription arrivals_;
};

}  // namespace odeon::io::detail
