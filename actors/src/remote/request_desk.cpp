// Extends CAF's internals: an actor with no mailbox.

#include "remote/request_desk.hpp"

#include <fmt/format.h>

#include <caf/actor_system.hpp>
#include <caf/make_actor.hpp>
#include <caf/monitorable_actor.hpp>
#include <caf/sec.hpp>
#include <map>
#include <mutex>

#include "odeon/actors/detail/type_registry.hpp"
#include "odeon/fabric/detail/base/biased_lock.hpp"
#include "scheduling/mailbox.hpp"

namespace odeon::detail {
namespace {

class desk_actor final : public caf::monitorable_actor {
 public:
  struct open_request {
    pending_request pending;
    int rank;
  };

  explicit desk_actor(caf::actor_config& config) : monitorable_actor{config} {}

  /// To CAF, a request id of 0 means that there is no request.
  static caf::message_id id_for(std::uint64_t token) { return caf::make_message_id(token + 1); }

  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit*) override {
    if (!message->mid.is_response()) return refuse(*message);
    lock.lock();
    const auto request = requests.take(message->mid.request_id().integer_value() - 1);
    lock.unlock();
    if (request) request->pending.finish(request->pending.receiver, *message, request->rank);
  }
  using monitorable_actor::enqueue;

  biased_lock lock;
  qos::pending_table<open_request> requests;

 private:
  void refuse(caf::mailbox_element& message) {
    if (message.mid.is_request()) return bounce(message, caf::sec::unexpected_message);
    if (is_system_message(message)) return;
    actor_rank::of(home_system())
        .engine()
        .report_unhandled(
            {errc::misuse, fmt::format("the message {} went to the sender of a task's "
                                       "request, which takes only answers",
                                       describe_types(message.content()))});
  }

  static void bounce(caf::mailbox_element& request, caf::error reason) {
    if (request.sender)
      request.sender->enqueue(nullptr, request.mid.response_id(),
                              caf::make_message(std::move(reason)), nullptr);
  }
};

desk_actor& desk_in(const caf::strong_actor_ptr& handle) {
  return *static_cast<desk_actor*>(handle->get());
}

}  // namespace

request_desk::request_desk(caf::actor_system& system) {
  caf::actor_config config;
  actor_ = caf::make_actor<desk_actor, caf::strong_actor_ptr>(system.next_actor_id(), system.node(),
                                                              &system, config);
}

caf::mailbox_element_ptr request_desk::open(caf::message content, const pending_request& pending,
                                            int rank) {
  desk_actor& desk = desk_in(actor_);
  std::unique_lock guard{desk.lock};
  const std::uint64_t token = desk.requests.add({pending, rank});
  guard.unlock();
  return caf::make_mailbox_element(actor_, desk_actor::id_for(token), {}, std::move(content));
}

void request_desk::fail_all(const caf::error& reason) {
  desk_actor& desk = desk_in(actor_);
  std::vector<std::uint64_t> tokens;
  {
    const std::lock_guard guard{desk.lock};
    desk.requests.for_each([&](std::uint64_t token, const auto&) { tokens.push_back(token); });
  }
  for (const std::uint64_t token : tokens)
    desk.enqueue(nullptr, desk_actor::id_for(token).response_id(), caf::make_message(reason),
                 nullptr);
}

void request_desk::describe_waits(std::vector<std::string>& waits) const {
  desk_actor& desk = desk_in(actor_);
  std::map<int, std::size_t> counts;
  {
    const std::lock_guard guard{desk.lock};
    desk.requests.for_each([&](std::uint64_t, const auto& request) { ++counts[request.rank]; });
  }
  for (const auto& [rank, count] : counts)
    waits.push_back(fmt::format("{} request to an actor on rank {}", count, rank));
}

}  // namespace odeon::detail
