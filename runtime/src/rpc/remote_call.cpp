#include "odeon/runtime/detail/remote_call.hpp"

#include <fmt/format.h>

#include "odeon/actors/errors.hpp"
#include "odeon/personas/detail/persona_core.hpp"

namespace odeon::detail {

void caller::fail(const std::exception_ptr& thrown) const noexcept {
  const error cause = to_error(thrown);
  if (!waits) {
    // A coroutine that is cut short by the end of the job has not failed.
    if (cause.code() == errc::shutdown) return;
    return net->engine->fail(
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

open_call begin_call(node& host, int rank, const pending_operation& operation, bool is_future,
                     bool always_admitted) noexcept {
  try {
    connection& link = host.net().to(rank);
    if (!link.credit().admits() && !always_admitted) [[unlikely]]
      throw link.refusal();
    const bool on_master = is_future && find_home() == &host.master().core();
    return {&link, link.await_reply(operation) | (on_master ? master_waits : 0)};
  } catch (...) {
    const error failure = name_failure(operation.name, rank, to_error(std::current_exception()));
    operation.finish(operation, nullptr, &failure);
    return {nullptr, 0};
  }
}

error bad_reply(const char* operation, int rank, const std::exception_ptr& thrown) {
  const error cause = to_error(thrown);
  return name_failure(operation, rank, {cause.code(), fmt::format("its reply: {}", cause.what())});
}

future<> wait_for_room(node& host, connection& link) {
  if (find_home() == nullptr) {
    host.hold_back_sender(link);
    return {};
  }
  host.engine().introduce(this_context());
  auto [room, done] = make_future<void>();
  link.when_room([&link, done = std::move(done)]() mutable {
    done(link.is_lost() ? result<>{name_failure("post", link.rank(), link.refusal())} : result<>{});
  });
  return std::move(room);
}

future<> failed_post(const error& cause) {
  if (find_home() == nullptr) {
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

future<> post_message(node& host, caf::abstract_actor* target, caf::mailbox_element_ptr message,
                      std::size_t bytes) {
  if (target == nullptr) return failed_post({errc::invalid_argument, "post to a null actor"});
  connection* link = nullptr;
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
