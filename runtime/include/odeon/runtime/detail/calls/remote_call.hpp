#pragma once

// The sending side of `rpc`, `post` and `request`.

#include <caf/message.hpp>
#include <exception>
#include <functional>
#include <memory>
#include <type_traits>

#include "odeon/actors/detail/caf/compose.hpp"
#include "odeon/actors/detail/codec/memory_estimate.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"
#include "odeon/runtime/detail/calls/remote_function.hpp"

namespace odeon::detail {

struct call_options {
  const char* name = "rpc";
  /// For the runtime's own calls, which the hard limit does not refuse.
  bool always_admitted = false;
};

/// Its answer follows all that was sent before on its link.
struct do_nothing {
  void operator()() const noexcept {}
};

struct open_call {
  peer_link* link;
  std::uint64_t token;
};

/// For a `catch` block: fails an operation that could not begin.
void refuse_call(int rank, const pending_operation& operation) noexcept;

/// What a call's token says of where its reply goes.
[[gnu::always_inline]] inline std::uint64_t reply_flags(actor_rank& host, bool is_future) {
  return is_future && find_executor() == &host.master().core() ? master_waits : 0;
}

/// Enters an operation in its link's table. If it cannot be, it is failed and the link is null.
[[gnu::always_inline]] inline open_call begin_call(actor_rank& host, int rank,
                                                   const pending_operation& operation,
                                                   bool is_future, bool always_admitted) noexcept {
  try {
    peer_link& link = host.net().to(rank);
    if (!link.credit().admits() && !always_admitted) [[unlikely]]
      link.throw_refusal();
    const std::uint64_t flags = reply_flags(host, is_future);
    return {&link, link.pending.add(operation) | flags};
  } catch (...) {
    refuse_call(rank, {operation.name, operation.receiver, operation.finish});
    return {nullptr, 0};
  }
}

error bad_reply(const char* operation, int rank, const std::exception_ptr& thrown);

template <class T>
[[gnu::noinline]] void finish_call(const pending_operation& call, reader* value,
                                   const error* failure) noexcept {
  auto& done = *static_cast<receiver<T>*>(call.receiver);
  if (failure != nullptr) return done.complete(*failure);
  try {
    if constexpr (std::is_void_v<T>) {
      value->expect_end();
      done.complete({});
    } else {
      T answer = decode<T>(*value);
      value->expect_end();
      done.complete(std::move(answer));
    }
  } catch (...) {
    done.complete(bad_reply(call.name, value->peer(), std::current_exception()));
  }
}

/// As `finish_call`, for a receiver that is a future's state. It is quicker on that future's
/// executor.
template <flat T>
void finish_future(const pending_operation& call, reader* value, const error* failure) noexcept {
  auto& state = static_cast<future_state<T>&>(*static_cast<receiver<T>*>(call.receiver));
  if (value == nullptr || value->remaining() != sizeof(T) || current_context == nullptr ||
      current_context->active != &state.owner()) [[unlikely]]
    return finish_call<T>(call, value, failure);
  state.fulfil(decode<T>(*value));
}

template <class F>
struct rpc_start {
  template <class... Args>
  using value = typename remote_function<F, owned_t<Args>...>::value;

  /// Returns whether the call left.
  template <class T, class Taker, class... Args>
  [[gnu::always_inline]] bool operator()(completion<T> done, Taker is_future,
                                         Args&&... args) const {
    using function = remote_function<F, owned_t<Args>...>;
    if constexpr (any_is_borrowed<Args...>) {
      // A call that ends early could not take its memory back from the fabric, so that one copies.
      if ((needs_loan(args) || ...) && !done->may_end_early()) {
        const auto held = std::make_shared<call_loan<T>>(std::move(done));
        const std::shared_ptr<void> loan = held;
        return begin<function>(call_loan<T>::expect(held), bool{is_future},
                               as_lent(std::forward<Args>(args), loan)...);
      }
    }
    return begin<function>(std::move(done), is_future, as_sent(std::forward<Args>(args))...);
  }

  template <class Function, class T, class Taker, class... Args>
  [[gnu::always_inline]] bool begin(completion<T>&& done, Taker is_future,
                                    const Args&... args) const {
    pending_operation operation{options.name, &done.release(), &finish_call<T>};
    // Of the flat types, only a `time_unit` can be refused as it is decoded.
    if constexpr (flat<T> && !std::same_as<T, caf::time_unit> &&
                  requires { requires Taker::is_plain_future; })
      operation.finish = &finish_future<T>;
    if (to.where == place::master &&
        Function::template try_ask_in_run<false>(host.net(), to.rank, operation,
                                                 reply_flags(host, is_future), args...))
      return true;
    return send_with_checks<Function>(*this, operation.receiver, operation.finish, is_future,
                                      args...);
  }

  template <class Function, class... Args>
  [[gnu::noinline]] static bool send_with_checks(rpc_start start, void* receiver, auto finish,
                                                 bool is_future, const Args&... args) {
    const auto& [host, to, options] = start;
    const pending_operation operation{options.name, receiver, finish};
    const bool is_to_master = to.where == place::master;
    if (is_to_master && Function::template try_ask_in_run<true>(
                            host.net(), to.rank, operation, reply_flags(host, is_future), args...))
      return true;
    const open_call call = begin_call(host, to.rank, operation, is_future, options.always_admitted);
    if (call.link == nullptr) return false;
    try {
      Function::template send<true>(host.net(), *call.link, to.where, call.token, args...);
      if (staged_calls* const batch =
              is_to_master ? staged_calls::find_held(host.net(), to.rank) : nullptr)
        batch->note_leader(call.token, operation);
      return true;
    } catch (...) {
      call.link->pending.withdraw(call.token, to_error(std::current_exception()));
      return false;
    }
  }

  [[nodiscard]] operation_info about() const noexcept {
    return {&host.engine(), options.name, to.rank};
  }

  actor_rank& host;
  destination to;
  call_options options{};
};

/// A future of room on a link that has none. Code that holds no futures is held back instead.
future<> wait_for_room(actor_rank& host, peer_link& link);

/// A failed future. Throws in code that holds no futures.
future<> failed_post(const error& cause);
future<> failed_post(int rank, const std::exception_ptr& thrown);

template <class Function, class... Args>
[[gnu::noinline]] future<> post_with_checks(actor_rank& host, destination to, const Args&... args) {
  peer_link* link = nullptr;
  try {
    link = &host.net().to(to.rank);
    if (!link->credit().admits()) [[unlikely]]
      link->throw_refusal();
    Function::template send<false>(host.net(), *link, to.where, 0, args...);
  } catch (...) {
    return failed_post(to.rank, std::current_exception());
  }
  if (link->credit().has_room()) [[likely]]
    return {};
  return wait_for_room(host, *link);
}

/// Calls `send` with the link and a loan. The future is ready once that loan has ended and the link
/// has room.
future<> post_with_loan(actor_rank& host, int rank,
                        const std::function<void(peer_link&, const std::shared_ptr<void>&)>& send);

template <class F, class... Args>
[[gnu::always_inline]] inline future<> post_call(actor_rank& host, destination to, Args&&... args) {
  using function = remote_function<F, owned_t<Args>...>;
  if (to.where == place::master && function::try_post_in_run(host.net(), to.rank, args...))
      [[likely]]
    return {};
  if constexpr (any_is_borrowed<Args...>) {
    // Code that holds no futures could not learn when its memory is free, so its post copies.
    if ((needs_loan(args) || ...) && find_executor() != nullptr)
      return post_with_loan(host, to.rank, [&](peer_link& link, const std::shared_ptr<void>& loan) {
        function::template send<false>(host.net(), link, to.where, 0,
                                       as_lent(std::forward<Args>(args), loan)...);
      });
  }
  return post_with_checks<function>(host, to, as_sent(std::forward<Args>(args))...);
}

template <class Handle>
caf::abstract_actor* actor_behind(const Handle& handle) {
  return handle ? caf::actor_cast<caf::abstract_actor*>(handle) : nullptr;
}

/// About the memory that a message of these values takes in a mailbox.
template <class... Args>
std::size_t message_memory(const Args&... args) {
  return (estimate_memory(args) + ... + direct_record_overhead);
}

/// `bytes` is its `message_memory`.
future<> post_message(actor_rank& host, caf::abstract_actor* target,
                      caf::mailbox_element_ptr message, std::size_t bytes);

/// The error that an answer holds, or else that it is not of the type that was asked for.
error bad_answer(const caf::type_erased_tuple& answer, int rank, const std::type_info& wanted);

template <class T>
result<T> read_answer(caf::mailbox_element& answer, int rank) {
  caf::type_erased_tuple& content = answer.content();
  if (content.match_elements<caf::error>()) return bad_answer(content, rank, typeid(T));
  if constexpr (std::is_void_v<T>) {
    return {};
  } else if constexpr (std::same_as<T, caf::message>) {
    return answer.move_content_to_message();
  } else {
    if (content.match_elements<T>()) return content.move_if_unshared<T>(0);
    if constexpr (instance_of<T, std::tuple>) {
      return [&]<std::size_t... Index>(std::index_sequence<Index...>) -> result<T> {
        if (!content.match_elements<std::tuple_element_t<Index, T>...>())
          return bad_answer(content, rank, typeid(T));
        return T{content.move_if_unshared<std::tuple_element_t<Index, T>>(Index)...};
      }(std::make_index_sequence<std::tuple_size_v<T>>{});
    }
    return bad_answer(content, rank, typeid(T));
  }
}

template <class T>
struct request_start {
  template <class...>
  using value = T;

  template <class... Args>
  auto operator()(completion<T> done, bool, Args&&... args) const {
    static_assert(sizeof...(Args) > 0, "a request needs a message");
    if (target == nullptr) return done(error{errc::invalid_argument, "request to a null actor"});
    caf::message content = compose_message(std::forward<Args>(args)...);
    // One that may end early outlives this call.
    receiver<T>* const racing = done->may_end_early() ? done.operator->() : nullptr;
    const caf::message_id id = host.request(
        *target, std::move(content),
        {&done.release(), [](void* waiting, caf::mailbox_element& answer, int rank) noexcept {
           static_cast<receiver<T>*>(waiting)->complete(read_answer<T>(answer, rank));
         }});
    if (racing != nullptr) racing->on_early_end([&host = host, id] { host.abandon_request(id); });
  }

  [[nodiscard]] operation_info about() const noexcept {
    return {&host.engine(), "request", target != nullptr ? host.rank_of(*target) : -1};
  }

  actor_rank& host;
  caf::abstract_actor* target;
};

}  // namespace odeon::detail
