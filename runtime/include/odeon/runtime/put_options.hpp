#pragma once

// Extra arguments for `put` and `get`.

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "odeon/runtime/detail/calls/remote_call.hpp"

namespace odeon {

/// One dimension of a strided put or get: how many steps, and how many elements each takes in the
/// local and in the remote memory. None is negative.
struct axis {
  axis() noexcept = default;
  axis(std::integral auto steps, std::integral auto local, std::integral auto remote) noexcept
      : count{static_cast<std::uint64_t>(steps)},
        local_stride{static_cast<std::uint64_t>(local)},
        remote_stride{static_cast<std::uint64_t>(remote)} {}

  std::uint64_t count = 1;
  std::uint64_t local_stride = 0;
  std::uint64_t remote_stride = 0;
};

/// Which elements a put or get moves, by up to six axes, the outermost first. A block of a matrix
/// is `odeon::strided{{rows, local_width, remote_width}, {columns, 1, 1}}`.
struct strided {
  explicit strided(axis a, axis b = {}, axis c = {}, axis d = {}, axis e = {}, axis f = {}) noexcept
      : axes{a, b, c, d, e, f} {}

  std::array<axis, 6> axes;
};

namespace detail {

/// Encodes a call now, and gives a callback that sends it.
callback defer_call(actor_rank& host, destination to, std::uint32_t kind,
                    const std::function<void(writer&)>& fill);
callback defer_message(actor_rank& host, caf::abstract_actor* target,
                       caf::mailbox_element_ptr message);

/// What `at_target` returns. `prepare(actor_rank&, int rank)` gives the callback that sends the
/// notice.
template <class Prepare>
struct target_notice {
  Prepare prepare;
};

/// What `at_source` returns.
template <class Listener>
class source_notice {
 public:
  explicit source_notice(Listener listener) : listener_{std::forward<Listener>(listener)} {}

  [[nodiscard]] completion<void> expect() {
    if constexpr (std::is_same_v<Listener, future<>&>) {
      auto [reusable, done] = make_future<void>();
      listener_ = std::move(reusable);
      return std::move(done);
    } else {
      return expect_by<void>(std::forward<Listener>(listener_));
    }
  }

 private:
  Listener listener_;
};

template <class T>
using is_strided = std::is_same<T, strided>;
template <class T>
using is_target_notice = std::bool_constant<instance_of<T, target_notice>>;
template <class T>
using is_source_notice = std::bool_constant<instance_of<T, source_notice>>;

}  // namespace detail

/// Once a put's data is visible, runs `function(args...)` at its target, as `post` would. The
/// result refers to the arguments, so write it inside the call of `put`.
template <class F, class... Args>
auto at_target(place where, F, Args&&... args) {
  detail::refuse_miscompiled_temporaries<Args...>();
  const auto prepare = [where, &args...](detail::actor_rank& host, int rank) {
    using function = detail::remote_function<F, detail::owned_t<Args>...>;
    return detail::defer_call(
        host, {rank, where}, function::template kind<false>,
        [&](detail::writer& out) { function::template write_call<false>(out, 0, args...); });
  };
  return detail::target_notice<decltype(prepare)>{prepare};
}

template <class F, class... Args>
  requires(!std::same_as<F, place> && !detail::strong_handle<F>)
auto at_target(F function, Args&&... args) {
  return at_target(place::master, function, std::forward<Args>(args)...);
}

/// The same, for a plain function: `at_target<function>(args...)`, or with a `place` first.
template <auto Function, class... Args>
auto at_target(place where, Args&&... args) {
  return at_target(where, detail::named_function<Function>{}, std::forward<Args>(args)...);
}

template <auto Function, class... Args>
  requires(!std::same_as<std::remove_cvref_t<std::tuple_element_t<0, std::tuple<Args..., void*>>>,
                         place>)
auto at_target(Args&&... args) {
  return at_target<Function>(place::master, std::forward<Args>(args)...);
}

/// Then sends a message with no sender to an actor instead, which may be a persona's.
template <detail::strong_handle Handle, class... Args>
auto at_target(const Handle& target, Args&&... args) {
  detail::refuse_miscompiled_temporaries<Args...>();
  const auto prepare = [&target, &args...](detail::actor_rank& host, int) {
    return detail::defer_message(host, detail::actor_behind(target),
                                 detail::compose_mail(nullptr, std::forward<Args>(args)...));
  };
  return detail::target_notice<decltype(prepare)>{prepare};
}

/// Reports that a put no longer needs its source: to `odeon::on(...)`, to a counting `promise<>`,
/// or by assigning to a `future<>`. It reports success even if the put then fails.
template <class Listener>
auto at_source(Listener&& listener) {
  return detail::source_notice<Listener>{std::forward<Listener>(listener)};
}

}  // namespace odeon
