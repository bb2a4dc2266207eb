#include "site/site.hpp"

namespace odeon::io::detail {
namespace {

template <class T>
void send_value(site& here, int rank, message_kind kind, const T& value) {
  fabric::buffer whole = here.post.draft({kind});
  odeon::detail::writer out{whole, std::numeric_limits<std::size_t>::max()};
  odeon::detail::encode(out, value);
  here.post.send(rank, std::move(whole));
}

template <class T>
T value_in(const agent_message& arrived) {
  odeon::detail::reader in{arrived.body()};
  T value = odeon::detail::decode<T>(in);
  in.expect_end();
  return value;
}

task<> abort_on_failure(site& here, task<> work) {
  try {
    co_await std::move(work);
  } catch (...) {
    here.abort(odeon::detail::to_error(std::current_exception()));
  }
}

}  // namespace

task<fault> site::spread(const team& ranks, fault own) {
  const auto first = [](fault one, const fault& other) {
    one.add(other);
    return one;
  };
  const fault shared = co_await ranks.allreduce(own, first);
  note(shared);
  co_return shared;
}

void site::abort(const error& cause) {
  if (!post.ending() && !odeon::detail::is_departure(cause))
    support.fail(state->failure_of("moving data", on_rank(rank(), cause)));
  post.shut(cause);
  failure.add(fault_of(cause, true));
}

future<> site::beside(task<> work) {
  return start(abort_on_failure(*this, std::move(work)));
}

task<metadata_reply> site::ask_owner(metadata_request wanted) {
  if (owner) {
    future<metadata_reply> found = on_disk(
        disk_lane::catalog, [own = owner, wanted = std::move(wanted)] { return own->run(wanted); });
    co_return co_await std::move(found);
  }
  while (std::exchange(is_asking_owner_, true)) co_await post.change();
  const int first = talk.world_rank(0);
  post.send(first, post.draft({message_kind::ask_turn}));
  co_await post.next(message_kind::admit);
  send_value(*this, first, message_kind::metadata_request, wanted);
  wanted = {};
  const agent_message answer = co_await post.next(message_kind::metadata_reply);
  is_asking_owner_ = false;
  post.wake();
  co_return value_in<metadata_reply>(answer);
}

/// One at a time, so that many ranks take no more of its memory than one.
task<> site::serve_metadata() {
  for (;;) {
    const agent_message asked = co_await post.next(message_kind::ask_turn);
    post.send(asked.sender(), post.draft({message_kind::admit}));
    const agent_message request = co_await post.next(message_kind::metadata_request);
    const memory_meter::charge held = state->charge(2 * request.body().size());
    task<metadata_reply> work = ask_owner(value_in<metadata_request>(request));
    const metadata_reply found = co_await std::move(work);
    send_value(*this, request.sender(), message_kind::metadata_reply, found);
    co_await post.room_for(0, limits.in_flight());
  }
}

}  // namespace odeon::io::detail
