#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "odeon/fabric/result.hpp"
#include "odeon/personas/detail/execution/executor.hpp"
#include "odeon/personas/detail/futures/completion.hpp"
#include "odeon/personas/persona.hpp"

namespace odeon {
namespace detail {

/// What `odeon::on` returns. `place.open()` gives something whose `post` runs a callback there.
template <class Place, class F>
class callback_at {
 public:
  callback_at(Place place, F function) : place_{place}, function_{std::move(function)} {}

  /// For an operation that is starting.
  template <class T>
  [[nodiscard]] completion<T> expect() && {
    static_assert(std::is_invocable_v<F&, result<T>>,
                  "the function given to odeon::on takes the operation's odeon::result<T>");
    if constexpr (std::is_invocable_v<F&, result<T>>)
      refuse_coroutine<std::invoke_result_t<F&, result<T>>>();
    return completion<T>{*new forwarder<T>{place_.open(), std::move(function_)}};
  }

  /// For what calls the function many times.
  [[nodiscard]] std::pair<Place, F> split() && { return {place_, std::move(function_)}; }

 private:
  using inlet = decltype(std::declval<Place&>().open());

  template <class T>
  class forwarder final : public receiver<T>, public recycled {
   public:
    forwarder(inlet target, F function)
        : target_{std::move(target)}, function_{std::move(function)} {}

    void complete(result<T>&& outcome) noexcept override {
      const std::unique_ptr<forwarder> self{this};
      target_.post([function = std::move(function_), outcome = std::move(outcome)]() mutable {
        function(std::move(outcome));
      });
    }

   private:
    inlet target_;
    F function_;
  };

  Place place_;
  F function_;
};

struct persona_place {
  struct inlet {
    void post(callback&& work) const { target->post(std::move(work)); }
    retained<executor> target;
  };

  [[nodiscard]] inlet open() const;

  persona* target;
};

}  // namespace detail

/// As an operation's extra argument: call `function(odeon::result<T>)` on that persona when the
/// operation ends, instead of returning a future.
template <class F>
detail::callback_at<detail::persona_place, F> on(persona& target, F function) {
  return {{&target}, std::move(function)};
}

}  // namespace odeon
