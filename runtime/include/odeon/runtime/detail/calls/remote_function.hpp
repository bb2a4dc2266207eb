#pragma once

// The receiving side of a call: from a record's bytes to a function's answer.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/actors/detail/scheduler/outgoing.hpp"
#include "odeon/personas/detail/futures/invocation.hpp"
#include "odeon/runtime/detail/calls/sent_value.hpp"
#include "odeon/runtime/detail/calls/stateless.hpp"
#include "odeon/runtime/dist.hpp"
#include "odeon/runtime/place.hpp"

namespace odeon {
class runtime;
}

namespace odeon::detail {

/// In the master's lanes: a run of replies that each have a flat value of that size, or none.
constexpr std::uint32_t reply_run(std::size_t value_size) noexcept {
  return first_lane_record + static_cast<std::uint32_t>(value_size);
}

/// Whether values of these types can be an entry of a run, with their `dist`s shared.
template <class... Ts>
inline constexpr bool fit_a_run =
    ((flat<Ts> || is_dist<Ts>) && ...) &&
    (std::size_t{is_dist<Ts>} + ... + 0) <= most_shared_numbers &&
    ((is_dist<Ts> ? 0 : sizeof(Ts)) + ... + std::size_t{0}) <= largest_run_entry;

/// For the runtime's own records: the poller runs them at once, in the order of actor messages.
inline constexpr place with_poller{3};

constexpr lane lane_for(place where) noexcept {
  return where == place::master ? lane::calls : lane::direct;
}

constexpr std::uint32_t kind_for(place where, std::uint32_t function) noexcept {
  return static_cast<std::uint32_t>(where) << call_place_shift | function;
}

/// Whoever made a call. It hears the outcome, or for a post, only the job hears of a failure.
struct caller {
  template <class... Value>
  static constexpr std::size_t reply_size = entry_size_for((sizeof(Value) + ... + 0));

  template <class... Value>
  [[gnu::always_inline]] [[nodiscard]] run_head<true, 0> reply_head() const noexcept {
    return {reply_run((sizeof(Value) + ... + 0)), token, {}};
  }

  /// What writes a reply as an entry of a run.
  [[gnu::always_inline]] static auto reply_filler(const auto&... value) noexcept {
    return [&](short_writer& out) {
      if constexpr (sizeof...(value) == 0) out.write("", 1);
      (out.write(&value, sizeof value), ...);
    };
  }

  template <class T>
  void operator()(result<T>&& outcome) const noexcept {
    try {
      if constexpr (std::is_void_v<T>) {
        outcome.value();
        answer();
      } else {
        answer(as_sent(std::move(*outcome)));
      }
    } catch (...) {
      fail(std::current_exception());
    }
  }

  template <class... Value>
  [[gnu::always_inline]] void answer(const Value&... value) const {
    if (!waits) return;
    if constexpr (fit_a_run<Value...>) {
      constexpr std::size_t size = reply_size<Value...>;
      const auto head = reply_head<Value...>();
      const auto fill = reply_filler(value...);
      staged_calls* const batch = (token & master_waits) != 0 ? staged_calls::find(*link) : nullptr;
      if (batch != nullptr && (batch->try_extend<size>(head, fill) ||
                               batch->try_send_alone<size>(head, fill))) [[likely]]
        return;
    }
    answer_slowly(value...);
  }

  template <class... Value>
  [[gnu::noinline]] void answer_slowly(const Value&... value) const {
    if constexpr (fit_a_run<Value...>) {
      if (staged_calls* const batch =
              (token & master_waits) != 0 ? staged_calls::open(*net, *link) : nullptr)
        return batch->add<reply_size<Value...>>(reply_head<Value...>(), reply_filler(value...));
    }
    outgoing out{*net, *link, (token & master_waits) != 0 ? lane::calls : lane::direct};
    out.allow_attachments();
    encode(out, token);
    (encode_sent(out, value), ...);
    out.send(value_reply);
  }

  void fail(const std::exception_ptr& thrown) const noexcept;

  message_engine* net = nullptr;
  peer_link* link = nullptr;
  std::uint64_t token = 0;
  bool waits = false;
};

/// About what a suspended call takes beside its arguments. While a link has room, a post to a
/// coroutine takes that much more credit, and says so with one more byte.
inline constexpr std::size_t coroutine_overhead = 512;

class suspended_posts;

/// The credit of a post whose coroutine has not ended. It returns with this object, if not before.
class post_credit {
 public:
  post_credit(suspended_posts& table, peer_link& link, std::uint64_t cost);
  post_credit(post_credit&& other) noexcept
      : table_{std::exchange(other.table_, nullptr)},
        link_{other.link_},
        cost_{other.cost_},
        epoch_{other.epoch_} {}
  post_credit& operator=(post_credit&&) = delete;
  ~post_credit();

 private:
  suspended_posts* table_;
  peer_link* link_;
  std::uint64_t cost_;
  std::uint64_t epoch_;
};

struct call_site {
  /// Gives back a large call's credit ahead of its reply. Or the caller, who may go on at once,
  /// could find the link still past its hard limit.
  void settle() {
    if (owed != 0) [[unlikely]]
      from.link->flow.release(std::exchange(owed, 0));
  }

  /// Takes over the credit of the post that is being called, whose record's body has that size.
  post_credit keep_credit(std::size_t size, bool is_surcharged);

  runtime& rt;
  dist_table& dists;
  suspended_posts& posts;
  caller from;
  std::size_t owed = 0;
  /// Null for a call that runs elsewhere.
  const executor* master = nullptr;
  /// While a run is being called: the first entry that has not been begun.
  const std::byte* next_entry = nullptr;
  /// The credit that `keep_credit` has taken of a frame, apart from `owed`.
  std::size_t kept = 0;
};

/// Returns false, having done nothing, if the call names a `dist` that is not made yet. It may stop
/// inside a run, and goes on from `call_site::next_entry` when it is given that record again.
using invoker = bool (*)(call_site& site, reader& in);

/// Adds a function to the process's table, which is filled before `main` and only read after.
/// Returns its record kind, which is the same in every process of one binary.
std::uint32_t register_function(invoker function, const std::type_info& identity) noexcept;
/// The same for one that may run `with_poller`.
std::uint32_t register_for_poller(invoker function, const std::type_info& identity) noexcept;

/// One argument at the receiver. Every `dist` is sent and found before any value, so that a call
/// which must wait has decoded nothing.
template <class T>
struct argument {
  static void write_reference(auto&, const auto&) noexcept {}
  static void write_value(short_writer& out, const T& sent) noexcept {
    out.write(&sent, sizeof sent);
  }
  template <class Sent>
  static void write_value(writer& out, const Sent& sent) {
    if constexpr (std::is_array_v<Sent> && std::same_as<T, std::string>) {
      encode(out, std::string_view{sent, strnlen(sent, sizeof sent)});
    } else {
      encode_sent(out, sent);
    }
  }

  static bool find_reference(call_site&, reader&, bool) noexcept { return true; }
  static void note_id(std::uint64_t*&, const auto&) noexcept {}
  static bool find_id(call_site&, const std::uint64_t*&) noexcept { return true; }
  void read_value(reader& in) { decode(in, value); }

  T&& take() noexcept { return std::move(value); }
  T& lend() noexcept { return value; }
  T&& offer() noexcept { return take(); }

  T value = blank<T>();
};

template <class T>
struct argument<dist<T>> {
  static void write_reference(auto& out, const dist<T>& sent) { out.write_size(sent.id()); }
  static void write_value(auto&, const dist<T>&) noexcept {}

  static void note_id(std::uint64_t*& ids, const dist<T>& sent) noexcept { *ids++ = sent.id(); }

  bool find_reference(call_site& site, reader& in, bool may_suspend) {
    return find(site, in.read_size(), may_suspend);
  }
  bool find_id(call_site& site, const std::uint64_t*& ids) { return find(site, *ids++, false); }

  bool find(call_site& site, std::uint64_t id, bool may_suspend) {
    value = static_cast<dist<T>*>(site.master != nullptr && !may_suspend
                                      ? site.dists.find(id, typeid(T), loan)
                                      : site.dists.find_pinned(id, typeid(T), pin));
    return value != nullptr;
  }
  static void read_value(reader&) noexcept {}

  T& take() noexcept { return **value; }
  T& lend() noexcept { return **value; }

  /// Fits a parameter that takes the whole `dist`, and one that takes its value.
  struct either {
    operator dist<T>&() const noexcept { return whole; }
    operator T&() const noexcept { return *whole; }
    dist<T>& whole;
  };
  either offer() noexcept { return {*value}; }

  dist<T>* value = nullptr;
  dist_pin pin;
  dist_loan loan;
};

/// Calls `function` with the runtime first if it wants it, and with rvalues if it takes them.
template <class F, class... Ts>
decltype(auto) call_with(F& function, runtime& rt, argument<Ts>&... args) {
  if constexpr (std::is_invocable_v<F&, decltype(args.take())...>) {
    return function(args.take()...);
  } else if constexpr (std::is_invocable_v<F&, runtime&, decltype(args.take())...>) {
    return function(rt, args.take()...);
  } else if constexpr (std::is_invocable_v<F&, decltype(args.lend())...>) {
    return function(args.lend()...);
  } else if constexpr (std::is_invocable_v<F&, runtime&, decltype(args.lend())...>) {
    return function(rt, args.lend()...);
  } else if constexpr (std::is_invocable_v<F&, decltype(args.offer())...>) {
    return function(args.offer()...);
  } else {
    static_assert(std::is_invocable_v<F&, runtime&, decltype(args.offer())...>,
                  "the remote function cannot be called with these arguments");
    return function(rt, args.offer()...);
  }
}

/// A function, as called with arguments that arrive as `Ts`.
template <class F, class... Ts>
class remote_function {
  using arguments = std::tuple<argument<Ts>...>;
  using returned = std::remove_cvref_t<decltype(call_with(
      std::declval<F&>(), std::declval<runtime&>(), std::declval<argument<Ts>&>()...))>;
  using produced = typename awaited<returned>::type;
  static constexpr bool may_suspend = !std::same_as<returned, produced>;
  /// Its record is then a run, which shares the numbers of the `dist`s. An entry has the values.
  static constexpr bool comes_in_runs = !may_suspend && fit_a_run<Ts...>;
  static constexpr std::size_t value_bytes = ((is_dist<Ts> ? 0 : sizeof(Ts)) + ... + 0);
  static constexpr std::size_t entry_size = entry_size_for(value_bytes);
  using dist_ids = std::array<std::uint64_t, (std::size_t{is_dist<Ts>} + ... + 0)>;

 public:
  /// What the caller gets.
  using value = owned_t<produced>;

  /// The body of a record that holds one call, with `token` if it `Answers`.
  template <bool Answers>
  static void write_call(writer& out, std::uint64_t token, const auto&... sent) {
    if constexpr (Answers) out.write(&token, sizeof token);
    (argument<Ts>::write_reference(out, sent), ...);
    write_entry(out, sent...);
  }

  /// Adds a post to the run that the running persona has open, if it can.
  [[gnu::always_inline]] static bool try_post_in_run(const message_engine& net, int rank,
                                                     const auto&... sent) {
    if constexpr (comes_in_runs) {
      staged_calls* const batch = staged_calls::find(net, rank);
      return batch != nullptr && !batch->link().is_lost() &&
             batch->try_extend<entry_size>(head_of<false>(0, sent...),
                                           [&](auto& out) { write_entry(out, sent...); });
    }
    return false;
  }

  /// Adds a call that is answered to such a run, if its token would have the same `flags`. Unless
  /// it `MayLook` at the clock and the credit, it also gives up when it is time for that.
  template <bool MayLook>
  [[gnu::always_inline]] static bool try_ask_in_run(const message_engine& net, int rank,
                                                    const pending_operation& call,
                                                    std::uint64_t flags, const auto&... sent) {
    if constexpr (comes_in_runs) {
      staged_calls* const batch =
          MayLook ? staged_calls::find_held(net, rank) : staged_calls::find(net, rank);
      if (batch == nullptr || !batch->is_led_like(call, head_of<true>(flags, sent...)))
        return false;
      const auto fill = [&](auto& out) { write_entry(out, sent...); };
      if constexpr (MayLook) {
        return batch->link().credit().admits() && batch->follow<entry_size>(call.receiver, fill);
      } else {
        return !batch->link().is_lost() && batch->try_follow<entry_size>(call.receiver, fill);
      }
    }
    return false;
  }

  /// Sends the call, with `token` if it `Answers`.
  template <bool Answers>
  [[gnu::always_inline]] static void send(message_engine& net, peer_link& link, place where,
                                          std::uint64_t token, const auto&... sent) {
    if constexpr (comes_in_runs) {
      staged_calls* const batch = where == place::master ? staged_calls::find(link) : nullptr;
      if (batch != nullptr && batch->try_send_alone<entry_size>(
                                  head_of<Answers>(token, sent...),
                                  [&](auto& out) { write_entry(out, sent...); })) [[likely]]
        return;
    }
    send_slowly<Answers>(net, link, where, token, sent...);
  }

  template <bool Answers>
  static bool invoke(call_site& site, reader& in) {
    if constexpr (comes_in_runs) {
      return invoke_run<Answers>(site, in);
    } else {
      return invoke_one<Answers>(site, in);
    }
  }

  template <bool Answers>
  static inline const std::uint32_t kind =
      register_function(&invoke<Answers>, typeid(remote_function));

 private:
  template <bool Answers>
  [[gnu::always_inline]] static auto head_of(std::uint64_t token, const auto&... sent) noexcept {
    run_head<Answers, std::tuple_size_v<dist_ids>> head{kind<Answers>, token, {}};
    [[maybe_unused]] std::uint64_t* next = head.numbers.data();
    (argument<Ts>::note_id(next, sent), ...);
    return head;
  }

  [[gnu::always_inline]] static void write_entry([[maybe_unused]] auto& out, const auto&... sent) {
    if constexpr (comes_in_runs && value_bytes == 0) out.write("", 1);
    (argument<Ts>::write_value(out, sent), ...);
  }

  template <bool Answers>
  [[gnu::noinline]] static void send_slowly(message_engine& net, peer_link& link, place where,
                                            std::uint64_t token, const auto&... sent) {
    if constexpr (comes_in_runs) {
      if (staged_calls* const batch =
              where == place::master ? staged_calls::open(net, link) : nullptr)
        return batch->add<entry_size>(head_of<Answers>(token, sent...),
                                      [&](auto& out) { write_entry(out, sent...); });
    }
    outgoing out{net, link, lane_for(where)};
    out.allow_attachments();
    write_call<Answers>(out, token, sent...);
    if (may_suspend && !Answers && link.credit().has_room()) {
      out.write("", 1);
      link.flow.surcharge(coroutine_overhead);
    }
    out.send(kind_for(where, kind<Answers>));
  }

  /// Calls entries until one throws, makes a continuation ready or destroys a `dist`.
  template <bool Answers>
  static bool invoke_run(call_site& site, reader& in) {
    constexpr std::size_t size = entry_size;
    if constexpr (Answers) decode(in, site.from.token);
    dist_ids ids{};
    for (std::uint64_t& id : ids) id = in.read_size();
    const fabric::bytes entries = in.take(in.remaining());
    if (entries.size() != size &&
        (site.master == nullptr || entries.empty() || entries.size() % size != 0)) [[unlikely]]
      reader::reject("a run of calls has the wrong size");
    const std::byte* const end = entries.data() + entries.size();
    const std::byte* entry = site.next_entry != nullptr ? site.next_entry : entries.data();
    const auto begin_entry = [&] { site.next_entry = entry + size; };
    site.from.waits = Answers;
    begin_entry();
    arguments args;
    [[maybe_unused]] const std::uint64_t* next_id = ids.data();
    if (!std::apply([&](auto&... each) { return (each.find_id(site, next_id) && ...); }, args))
      return false;
    if constexpr (Answers) site.settle();
    for (const std::uint64_t removals = entry + size != end ? site.dists.removals() : 0;;
         begin_entry()) {
      [[maybe_unused]] reader values{{entry, value_bytes}};
      std::apply([&](auto&... each) { (each.read_value(values), ...); }, args);
      call_and_answer<Answers>(site, args);
      entry += size;
      if (entry == end || site.master->has_ready() || site.dists.removals() != removals)
        return true;
    }
  }

  template <bool Answers>
  [[gnu::always_inline]] static void call_and_answer(call_site& site, arguments& args) {
    F function = remake<F>();
    if constexpr (Answers && !std::is_void_v<produced>) {
      site.from.answer(as_sent(call(function, site.rt, args)));
    } else {
      static_cast<void>(call(function, site.rt, args));
      if constexpr (Answers) site.from.answer();
    }
  }

  template <bool Answers>
  static bool invoke_one(call_site& site, reader& in) {
    if constexpr (Answers) {
      decode(in, site.from.token);
      site.from.waits = true;
    }
    [[maybe_unused]] const std::size_t size = in.remaining();
    arguments args;
    if (!std::apply(
            [&](auto&... each) { return (each.find_reference(site, in, may_suspend) && ...); },
            args))
      return false;
    std::apply([&](auto&... each) { (each.read_value(in), ...); }, args);
    [[maybe_unused]] const bool is_surcharged =
        may_suspend && !Answers && in.remaining() == 1 && in.read_byte() == 0;
    in.expect_end();
    if constexpr (Answers) site.settle();

    if constexpr (may_suspend && Answers) {
      drive(call_and_await<value>(site.rt, std::move(args)), site.from).launch(this_executor());
    } else if constexpr (may_suspend) {
      auto end = [from = site.from, credit = site.keep_credit(size, is_surcharged)](
                     result<>&& outcome) { from(std::move(outcome)); };
      drive(call_and_await<void>(site.rt, std::move(args)), std::move(end)).launch(this_executor());
    } else {
      call_and_answer<Answers>(site, args);
    }
    return true;
  }

  static decltype(auto) call(F& function, runtime& rt, arguments& args) {
    return std::apply(
        [&](auto&... each) -> decltype(auto) { return call_with(function, rt, each...); }, args);
  }

  /// Its frame keeps the arguments, so a coroutine may take them by reference.
  template <class Value>
  static task<Value> call_and_await(runtime& rt, arguments args) {
    F function = remake<F>();
    returned pending = call(function, rt, args);
    if constexpr (std::is_void_v<Value>) {
      co_await std::move(pending);
    } else if constexpr (view<produced>) {
      const produced viewed = co_await std::move(pending);
      co_return Value(viewed.begin(), viewed.end());
    } else {
      co_return co_await std::move(pending);
    }
  }
};

/// Makes a function that is known at compile time an object with no state.
template <auto Function>
struct named_function {
  template <class... Args>
    requires std::is_invocable_v<decltype(Function), Args...>
  decltype(auto) operator()(Args&&... args) const {
    return std::invoke(Function, std::forward<Args>(args)...);
  }
};

}  // namespace odeon::detail
