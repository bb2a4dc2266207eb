#include "remote/task_requests.hpp"

#include <fmt/format.h>

#include <caf/actor_system.hpp>
#include <caf/sec.hpp>
#include <map>
#include <mutex>

#include "caf/actor_host.hpp"
#include "caf/inline_actor.hpp"
#include "caf/mailbox.hpp"
#include "odeon/actors/detail/caf/type_registry.hpp"
#include "odeon/fabric/detail/base/biased_lock.hpp"
#include "odeon/qos/detail/protocols/pending_table.hpp"

namespace odeon::detail {
namespace {

class requester_actor final : public inline_actor {
 public:
  struct open_request {
    pending_request pending;
    int rank;
  };

  explicit requester_actor(caf::actor_config& config) : inline_actor{config} {}

  /// To CAF, a request id of 0 means that there is no request.
  static caf::message_id id_for(std::uint64_t token) { return caf::make_message_id(token + 1); }

  void on_message(caf::mailbox_element& message) override {
    if (!message.mid.is_response()) return refuse(message);
    lock.lock();
    const auto request = requests.take(message.mid.request_id().integer_value() - 1);
    lock.unlock();
    if (request) request->pending.finish(request->pending.receiver, message, request->rank);
  }

  biased_lock lock;
  qos::pending_table<open_request> requests;

 private:
  void refuse(caf::mailbox_element& message) {
    if (message.mid.is_request()) return bounce(message, caf::sec::unexpected_message);
    if (is_system_message(message)) return;
    actor_host::of(home_system())
        .runner()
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

requester_actor& requester_in(const caf::strong_actor_ptr& handle) {
  return *static_cast<requester_actor*>(handle->get());
}

}  // namespace

task_requests::task_requests(caf::actor_system& system)
    : actor_{inline_actor::make<requester_actor>(system)} {}

caf::mailbox_element_ptr task_requests::open(caf::message content, const pending_request& pending,
                                             int rank) {
  requester_actor& requester = requester_in(actor_);
  std::unique_lock guard{requester.lock};
  const std::uint64_t token = requester.requests.add({pending, rank});
  guard.unlock();
  return caf::make_mailbox_element(actor_, requester_actor::id_for(token), {}, std::move(content));
}

void task_requests::fail_all(const caf::error& reason) {
  requester_actor& requester = requester_in(actor_);
  std::vector<std::uint64_t> tokens;
  {
    const std::lock_guard guard{requester.lock};
    requester.requests.for_each([&](std::uint64_t token, const auto&) { tokens.push_back(token); });
  }
  for (const std::uint64_t token : tokens)
    requester.enqueue(nullptr, requester_actor::id_for(token).response_id(),
                      caf::make_message(reason), nullptr);
}

void task_requests::describe_waits(std::vector<std::string>& waits) const {
  requester_actor& requester = requester_in(actor_);
  std::map<int, std::size_t> counts;
  {
    const std::lock_guard guard{requester.lock};
    requester.requests.for_each(
        [&](std::uint64_t, const auto& request) { ++counts[request.rank]; });
  }
  for (const auto& [rank, count] : counts)
    waits.push_back(fmt::format("{} request to an actor on rank {}", count, rank));
}

}  // namespace odeon::detail
