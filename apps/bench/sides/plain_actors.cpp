#include "plain_actors.hpp"

#include <algorithm>
#include <caf/event_based_actor.hpp>
#include <cstdint>
#include <memory>
#include <utility>

#include "side.hpp"

namespace bench {
namespace {

/// Sends in one turn. Between turns a runtime can hold a sender back.
constexpr std::uint64_t burst = 1024;

struct batch {
  caf::actor target;
  caf::response_promise answer;
  std::uint64_t count = 0;
  std::uint64_t done = 0;
};

void ping(caf::event_based_actor* self, batch* work) {
  if (work->done == work->count) return work->answer.deliver(true);
  self->request(work->target, caf::infinite, work->done).then([self, work](std::uint64_t reply) {
    if (reply != ++work->done) return work->answer.deliver(false);
    ping(self, work);
  });
}

void stream(caf::event_based_actor* self, batch* work) {
  const std::uint64_t end = std::min(work->count, work->done + burst);
  for (; work->done < end; ++work->done)
    self->send(work->target, static_cast<std::int64_t>(work->done));
  if (work->done < work->count) return self->send(self, caf::tick_atom::value);
  self->request(work->target, caf::infinite, caf::get_atom::value).then([work](std::uint64_t sum) {
    work->answer.deliver(sum == sum_below(work->count));
  });
}

}  // namespace

caf::behavior responder(caf::event_based_actor*) {
  auto sum = std::make_shared<std::uint64_t>(0);
  return {
      [](std::uint64_t number) { return number + 1; },
      [sum](std::int64_t number) { *sum += static_cast<std::uint64_t>(number); },
      [sum](caf::get_atom) { return std::exchange(*sum, 0); },
  };
}

caf::behavior pinger(caf::event_based_actor* self, const caf::actor& target) {
  auto work = std::make_shared<batch>();
  return {[self, target, work](std::uint64_t count) {
    *work = {target, self->make_response_promise(), count, 0};
    ping(self, work.get());
  }};
}

caf::behavior streamer(caf::event_based_actor* self, const caf::actor& target) {
  auto work = std::make_shared<batch>();
  return {
      [self, target, work](std::uint64_t count) {
        *work = {target, self->make_response_promise(), count, 0};
        stream(self, work.get());
      },
      [self, work](caf::tick_atom) { stream(self, work.get()); },
  };
}

}  // namespace bench
