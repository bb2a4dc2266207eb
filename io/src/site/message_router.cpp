#include "site/message_router.hpp"

#include <cstring>

#include "odeon/actors/detail/rank/delivery.hpp"

namespace odeon::io::detail {
namespace {

/// As `odeon::on`, for the executor of a task.
struct executor_place {
  [[nodiscard]] odeon::detail::persona_place::inlet open() const { return {target}; }

  odeon::detail::retained<odeon::detail::executor> target;
};

}  // namespace

// An executor runs no callback once its tasks have ended, so none outlives this.
message_router::message_router(const team& ranks, const file_state& file)
    : support_{ranks},
      file_{file},
      label_{fmt::format("odeon.io.{}", odeon::detail::io_support::id_of(ranks))},
      executor_{&odeon::detail::this_executor()} {
  losses_ = std::make_shared<odeon::detail::loss_listener>(
      [this, ranks, executor = executor_](int lost, const error& cause) {
        for (int member = 0; member < ranks.size(); ++member)
          if (ranks.world_rank(member) == lost) executor->post([this, cause] { shut(cause); });
      });
  support_.watch_losses(losses_);
  const auto take = [this](tagged_message message) { sort_in(std::move(message)); };
  using listener = odeon::detail::subscriber_at<executor_place, decltype(take)>;
  arrivals_ = odeon::detail::subscribe(
      support_.host(), label_,
      std::make_unique<listener>(std::pair<executor_place, decltype(take)>{{executor_}, take}));
}

void message_router::sort_in(tagged_message&& message) {
  if (ending_) return;
  try {
    const message_header head = head_of(message.payload());
    const message_kind kind = head.kind == message_kind::ask_nearby ? message_kind::ask
                              : head.kind == message_kind::staged   ? message_kind::fragment
                                                                    : head.kind;
    boxes_[{kind, kind == message_kind::fragment ? message.peer() : 0}].push_back(
        {head, std::move(message)});
    wake();
  } catch (const error& cause) {
    support_.fail(cause);
    shut(cause);
  }
}

fabric::buffer message_router::draft(const message_header& head, std::size_t size) const {
  fabric::buffer whole = support_.host().net().endpoint().buffers().take(sizeof head + size);
  whole.resize(sizeof head);
  std::memcpy(whole.data(), &head, sizeof head);
  return whole;
}

void message_router::send(int rank, fabric::buffer&& whole) {
  unacknowledged_ += whole.capacity();
  auto acknowledged = [this, held = file_.charge(whole.capacity())](const result<>& outcome) {
    unacknowledged_ -= held.size();
    outcome ? wake() : shut(outcome.error());
  };
  odeon::detail::send_for_io(
      support_.host(), rank, label_, std::move(whole),
      odeon::detail::callback_at{executor_place{executor_}, std::move(acknowledged)}
          .expect<void>());
}

bool message_router::is_nearby(int rank) const {
  odeon::detail::message_engine& net = support_.host().net();
  return net.endpoint().transport_of(net.to(rank).route()) == "shm";
}

task<> message_router::room_for(std::uint64_t size, std::uint64_t limit) {
  while (unacknowledged_ != 0 && unacknowledged_ + size > limit) co_await change();
}

task<agent_message> message_router::next(message_kind kind, int sender) {
  for (;;) {
    if (std::optional<agent_message> first = try_next(kind, sender)) co_return *std::move(first);
    co_await change();
  }
}

std::optional<agent_message> message_router::try_next(message_kind kind, int sender) {
  const auto box = boxes_.find({kind, sender});
  if (box == boxes_.end()) return std::nullopt;
  agent_message first = std::move(box->second.front());
  box->second.pop_front();
  if (box->second.empty()) boxes_.erase(box);
  return first;
}

future<> message_router::change() {
  if (ending_) throw error{*ending_};
  auto [outcome, done] = odeon::detail::make_future<void>();
  waiting_.push_back(std::move(done));
  return std::move(outcome);
}

void message_router::wake() {
  for (completion<void>& each : std::exchange(waiting_, {})) each({});
}

void message_router::shut(const error& cause) {
  if (!ending_) ending_ = cause;
  boxes_.clear();
  wake();
}

}  // namespace odeon::io::detail
