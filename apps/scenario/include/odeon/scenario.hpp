#pragma once

// Runs scenario scripts against a program's own actors and applications. Link odeon::scenario.

#include <functional>
#include <map>
#include <odeon/odeon.hpp>
#include <string>
#include <type_traits>
#include <utility>

namespace odeon::scenario {

/// What scripts may use by name. A script's values arrive as `int` (or `std::int64_t` if they need
/// it), `double`, `bool`, `std::string`, `caf::actor`, atoms, and vectors of `int`, `double` or
/// `std::string`.
class cast {
 public:
  /// For `rank:spawn(name, ...)`: an actor that is a function, or a class made from `Args`.
  template <class Result, class Self, class... Args>
  void add_actor(const std::string& name, Result (*function)(Self*, Args...)) {
    actors_[name] = [function](caf::actor_system& system, const caf::message& given) {
      return unpack<Args...>(given, [&](const auto&... args) {
        return caf::actor_cast<caf::actor>(system.spawn(function, args...));
      });
    };
  }
  template <class Actor, class... Args>
  void add_actor(const std::string& name) {
    actors_[name] = [](caf::actor_system& system, const caf::message& given) {
      return unpack<Args...>(given, [&](const auto&... args) {
        return caf::actor_cast<caf::actor>(system.spawn<Actor>(args...));
      });
    };
  }

  /// For `value(name, ...)`: a value of the program's own type, made by the function.
  template <class Result, class... Args>
  void add_value(const std::string& name, Result (*make)(Args...)) {
    values_[name] = [make](const caf::message& given) {
      return unpack<Args...>(given,
                             [&](const auto&... args) { return caf::make_message(make(args...)); });
    };
  }

  /// For `application { name = ... }`.
  void add_application(const std::string& name, application app) {
    applications_[name] = std::move(app);
  }

 private:
  friend class roles;

  /// Throws `errc::invalid_argument` for other types.
  template <class... Args, class F>
  static auto unpack(const caf::message& given, F use) {
    if (given.size() != sizeof...(Args) || !given.match_elements<std::decay_t<Args>...>())
      throw error{errc::invalid_argument, "it does not take the arguments " + to_string(given)};
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return use(given.get_as<std::decay_t<Args>>(Index)...);
    }(std::index_sequence_for<Args...>{});
  }

  std::map<std::string, std::function<caf::actor(caf::actor_system&, const caf::message&)>> actors_;
  std::map<std::string, std::function<caf::message(const caf::message&)>> values_;
  std::map<std::string, application> applications_;
};

/// Does what `odeon scenario` does, and gives its exit status: 0 if all passed, 1 if one failed,
/// and 2 if one could not run. It forks for each run, so the program must have started no thread.
int run(int argc, char** argv, const cast& own = {});

}  // namespace odeon::scenario
