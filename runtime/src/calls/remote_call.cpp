#include "odeon/runtime/detail/calls/remote_call.hpp"

#include <fmt/format.h>

#include "odeon/actors/errors.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {
namespace {

void complete_at_room(peer_link& link, completion<void> done) {
  link.flow.when_room([&link, done = std::move(done)]() mutable {
    done(link.is_lost() ? result<>{name_failure("post", link.rank(), link.refusal())} : result<>{});
  });
}

/// A post's future waits for this to be destroyed, and then for room.
class post_loan {
 public:
  post_loan(peer_link& link, completion<void> done) noexcept
      : link_{link}, done_{std::move(done)} {}
  post_loan(const post_loan&) = delete;
  post_loan& operator=(const post_loan&) = delete;
  ~post_loan() { complete_at_room(link_, std::move(done_)); }

 private:
  std::shared_ptr<void> frames_ = borrow_from_caller();
  peer_link& link_;
  completion<void> done_;
};

}  // namespace

void caller::fail(const std::exception_ptr& thrown) const noexcept {
  const error cause = to_error(thrown);
  if (!waits) {
    // A coroutine that is cut short by the end of the job has not failed.
    if (cause.code() == errc::shutdown) return;
    return net->fail(
        {cause.code(), fmt::format("a post from rank {} failed: {}", link->rank(), cause.what())});
  }
  // The caller gets the start of a text that would not fit in a message.
  const std::size_t room = net->settings().max_message - sizeof token - 1;
  const std::string_view text = std::string_view{cause.what()}.substr(0, room);
  outgoing out{*net, *link, (token & master_waits) != 0 ? lane::calls : lane::direct};
  encode(out, token);
  encode(out, cause.code());
  out.write(text.data(), text.size());
  out.send(error_reply);
}

void refuse_call(int rank, const pending_operation& operation) noexcept {
  const error failure = name_failure(operation.name, rank, to_error(std::current_exception()));
  operation.finish(operation, nullptr, &failure);
}

error bad_reply(const char* operation, int rank, const std::exception_ptr& thrown) {
  const error cause = to_error(thrown);
  return name_failure(operation, rank, {cause.code(), fmt::format("its reply: {}", cause.what())});
}

future<> wait_for_room(actor_rank& host, peer_link& link) {
  if (find_executor() == nullptr) {
    host.hold_back_sender(link);
    return {};
  }
  staged_calls* const batch = staged_calls::find(link);
  if (batch != nullptr) batch->close_fast_path();
  // A function that cannot await its posts would otherwise leave a future behind for each.
  if (batch != nullptr && batch->room && !batch->room->is_ready())
    return future_access::wrap(batch->room);
  host.engine().introduce(this_context());
  const state_ptr<void> room = make_state<void>();
  if (batch != nullptr) batch->room = room;
  complete_at_room(link, room->expect());
  return future_access::wrap(room);
}

future<> post_with_loan(actor_rank& host, int rank,
                        const std::function<void(peer_link&, const std::shared_ptr<void>&)>& send) {
  host.engine().introduce(this_context());
  try {
    peer_link& link = host.net().to(rank);
    if (!link.credit().admits()) link.throw_refusal();
    const state_ptr<void> freed = make_state<void>();
    send(link, std::make_shared<post_loan>(link, freed->expect()));
    return future_access::wrap(freed);
  } catch (...) {
    return failed_post(rank, std::current_exception());
  }
}

future<> failed_post(const error& cause) {
  if (find_executor() == nullptr) {
    if (cause.code() == errc::peer_lost) return {};
    throw error{cause};
  }
  state_ptr<void> state = make_state<void>();
  state->set(cause);
  return future_access::wrap(std::move(state));
}

future<> failed_post(int rank, const std::exception_ptr& thrown) {
  return failed_post(name_failure("post", rank, to_error(thrown)));
}

future<> post_message(actor_rank& host, caf::abstract_actor* target,
                      caf::mailbox_element_ptr message, std::size_t bytes) {
  if (target == nullptr) return failed_post({errc::invalid_argument, "post to a null actor"});
  peer_link* link = nullptr;
  try {
    link = host.send(*target, std::move(message));
  } catch (const error& cause) {
    return failed_post(cause);
  }
  if (link == nullptr) return host.pace(*target, bytes);
  return link->credit().has_room() ? future<>{} : wait_for_room(host, *link);
}

error bad_answer(const caf::type_erased_tuple& answer, int rank, const std::type_info& wanted) {
  constexpr std::size_t longest_quote = 200;
  const bool is_error = answer.match_elements<caf::error>();
  error cause =
      is_error ? from_actor_error(answer.get_as<caf::error>(0))
               : error{errc::actor_error,
                       fmt::format("the answer {} is no {}",
                                   answer.stringify().substr(0, longest_quote), type_name(wanted))};
  // A link that refuses a request has named it already.
  if (std::string_view{cause.what()}.starts_with("request to ")) return cause;
  return name_failure("request", rank, cause);
}

}  // namespace odeon::detail
