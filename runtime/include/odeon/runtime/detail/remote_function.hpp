#pragma once

// The receiving side of a call: from a record's bytes to a function's answer.

#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "odeon/actors/detail/codec.hpp"
#include "odeon/actors/detail/node.hpp"
#include "odeon/actors/detail/outgoing.hpp"
#include "odeon/personas/detail/invocation.hpp"
#include "odeon/runtime/detail/stateless.hpp"
#include "odeon/runtime/dist.hpp"
#include "odeon/runtime/place.hpp"

namespace odeon {
class runtime;
}

namespace odeon::detail {

/// The most bytes that a value takes, which is too many for a short record unless it is flat.
template <class T>
inline constexpr std::size_t most_bytes = flat<T> ? sizeof(T) : short_writer::largest_record + 1;
template <class T>
inline constexpr std::size_t most_bytes<dist<T>> = short_writer::largest_size;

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
  template <class T>
  void operator()(result<T>&& outcome) const noexcept {
    try {
      if constexpr (std::is_void_v<T>) {
        outcome.value();
        answer();
      } else {
        answer(*outcome);
      }
    } catch (...) {
      fail(std::current_exception());
    }
  }

  template <class... Value>
  void answer(const Value&... value) const {
    if (!waits) return;
    const auto fill = [&](short_writer& out) {
      out.write(&token, sizeof token);
      (out.write(&value, sizeof value), ...);
    };
    if ((token & master_waits) != 0 &&
        try_send_short<(sizeof token + ... + most_bytes<Value>)>(*net, *link, value_reply, fill))
      return;
    outgoing out{*net, *link, (token & master_waits) != 0 ? lane::calls : lane::direct};
    encode(out, token);
    (encode(out, value), ...);
    out.send(value_reply);
  }

  void fail(const std::exception_ptr& thrown) const noexcept;

  network* net = nullptr;
  connection* link = nullptr;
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
  post_credit(suspended_posts& table, connection& link, std::uint64_t cost);
  post_credit(post_credit&& other) noexcept
      : table_{std::exchange(other.table_, nullptr)},
        link_{other.link_},
        cost_{other.cost_},
        epoch_{other.epoch_} {}
  post_credit& operator=(post_credit&&) = delete;
  ~post_credit();

 private:
  suspended_posts* table_;
  connection* link_;
  std::uint64_t cost_;
  std::uint64_t epoch_;
};

struct call_site {
  /// Gives back a large call's credit ahead of its reply. Or the caller, who may go on at once,
  /// could find the link still past its hard limit.
  void settle() {
    if (owed != 0) [[unlikely]]
      from.link->release(std::exchange(owed, 0));
  }

  /// Takes over the credit of the post that is being called, whose record's body has that size.
  post_credit keep_credit(std::size_t size, bool is_surcharged);

  runtime& rt;
  dist_table& dists;
  suspended_posts& posts;
  caller from;
  std::size_t owed = 0;
  bool on_master = true;
  /// The credit that `keep_credit` has taken of a frame, apart from `owed`.
  std::size_t kept = 0;
};

/// Returns false, having done nothing, if the call names a `dist` that is not made yet.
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
      encode(out, sent);
    }
  }

  static bool find_reference(call_site&, reader&, bool) noexcept { return true; }
  void read_value(reader& in) { decode(in, value); }

  T&& take() noexcept { return std::move(value); }
  T& lend() noexcept { return value; }

  T value = blank<T>();
};

template <class T>
struct argument<dist<T>> {
  static void write_reference(auto& out, const dist<T>& sent) { out.write_size(sent.id()); }
  static void write_value(auto&, const dist<T>&) noexcept {}

  /// Only a call that may suspend, or that runs beside the master, can outlive the `dist`.
  bool find_reference(call_site& site, reader& in, bool may_suspend) {
    const std::uint64_t id = in.read_size();
    value = static_cast<dist<T>*>(site.on_master && !may_suspend
                                      ? site.dists.find(id, typeid(T))
                                      : site.dists.find_pinned(id, typeid(T), pin));
    return value != nullptr;
  }
  static void read_value(reader&) noexcept {}

  T& take() noexcept { return **value; }
  T& lend() noexcept { return **value; }

  dist<T>* value = nullptr;
  dist_pin pin;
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
  } else {
    static_assert(std::is_invocable_v<F&, runtime&, decltype(args.lend())...>,
                  "the remote function cannot be called with these arguments");
    return function(rt, args.lend()...);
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

 public:
  /// What the caller gets.
  using value = owned_t<produced>;

  static void write_arguments([[maybe_unused]] auto& out, const auto&... sent) {
    (argument<Ts>::write_reference(out, sent), ...);
    (argument<Ts>::write_value(out, sent), ...);
  }

  /// Sends the call, with `token` if it `Answers`.
  template <bool Answers>
  [[gnu::always_inline]] static void send(network& net, connection& link, place where,
                                          std::uint64_t token, const auto&... sent) {
    const auto fill = [&](auto& out) {
      if constexpr (Answers) out.write(&token, sizeof token);
      write_arguments(out, sent...);
      if constexpr (may_suspend && !Answers) {
        if (!link.credit().has_room()) return;
        out.write("", 1);
        link.surcharge(coroutine_overhead);
      }
    };
    if (where == place::master && try_send_short<(sizeof token + ... + most_bytes<Ts>)>(
                                      net, link, kind<Answers>, fill)) [[likely]]
      return;
    send_long(net, link, where, kind<Answers>, fill);
  }

  template <bool Answers>
  static bool invoke(call_site& site, reader& in) {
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

    F function = remake<F>();
    if constexpr (may_suspend && Answers) {
      drive(call_and_await<value>(site.rt, std::move(args)), site.from).launch(this_home());
    } else if constexpr (may_suspend) {
      auto end = [from = site.from, credit = site.keep_credit(size, is_surcharged)](
                     result<>&& outcome) { from(std::move(outcome)); };
      drive(call_and_await<void>(site.rt, std::move(args)), std::move(end)).launch(this_home());
    } else if constexpr (Answers && !std::is_void_v<produced>) {
      site.from.answer(call(function, site.rt, args));
    } else {
      static_cast<void>(call(function, site.rt, args));
      if constexpr (Answers) site.from.answer();
    }
    return true;
  }

  template <bool Answers>
  static inline const std::uint32_t kind =
      register_function(&invoke<Answers>, typeid(remote_function));

 private:
  [[gnu::noinline]] static void send_long(network& net, connection& link, place where,
                                          std::uint32_t record_kind, auto fill) {
    outgoing out{net, link, lane_for(where)};
    fill(static_cast<writer&>(out));
    out.send(kind_for(where, record_kind));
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
