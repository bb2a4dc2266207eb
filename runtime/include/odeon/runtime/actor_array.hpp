#pragma once

#include <caf/stateful_actor.hpp>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "odeon/actors/detail/codec/field_list.hpp"
#include "odeon/personas/detail/futures/plain_operation.hpp"
#include "odeon/runtime/array_index.hpp"
#include "odeon/runtime/detail/arrays/array_question.hpp"
#include "odeon/runtime/runtime.hpp"

namespace odeon {

template <class State>
class element;

/// Stateful actors that are spread over all ranks, and are reached by their index wherever they
/// are. This is a handle: any thread or actor of its rank may copy or call it while the runtime
/// lives. The elements live until `close`, or the end of the job.
///
/// What one task or actor sends to one element arrives once and in order, whichever of the calls
/// below it used, and whether or not either of them moves. All but `post` and `send` are
/// operations: see `runtime`. Once a rank is lost, every one fails with `errc::peer_lost`.
class actor_array {
 public:
  /// Arrays come from `create` and `element::array`.
  explicit actor_array(std::shared_ptr<detail::array_core> core) noexcept
      : core_{std::move(core)} {}
  // A move copies too, so that no handle is ever null.
  actor_array(const actor_array&) noexcept = default;
  actor_array& operator=(const actor_array&) noexcept = default;

  /// Collective, in the order of the world's collectives. Gives an array of at most 2^31 elements.
  ///
  /// Each is a CAF actor made from `function(self, args...)`, where `self` is an
  /// `odeon::element<State>*`, or the `caf::stateful_actor<State>*` that this is. Each rank keeps
  /// its own copy of the function and the arguments, so they need not be sendable. An element that
  /// moves is made again on its new rank, and then `inspect` restores its state.
  template <class State, class F, class... Args>
  static auto create(runtime& rt, const array_shape& shape, const placement_rule& rule,
                     F&& function, Args&&... args) {
    return detail::begin_operation(create_start<State>{rt, shape, rule}, std::forward<F>(function),
                                   std::forward<Args>(args)...);
  }

  [[nodiscard]] const array_shape& shape() const noexcept { return core_->shape(); }
  /// As far as this rank knows now. Throws `errc::out_of_bounds`.
  [[nodiscard]] int rank_of(const array_index& at) const;
  /// The elements on this rank now, in order.
  [[nodiscard]] std::vector<array_index> local_elements() const;

  /// Sends a message with no sender, as `runtime::post` does.
  template <class... Args>
  future<> post(const array_index& at, Args&&... args) const {
    detail::refuse_miscompiled_temporaries<Args...>();
    const std::size_t bytes = detail::message_memory(args...);
    return post_message(at, detail::compose_mail(nullptr, std::forward<Args>(args)...), bytes);
  }

  /// From inside an actor, as `self->send` does. Throws if it is refused.
  template <class... Args>
  void send(caf::local_actor* self, const array_index& at, Args&&... args) const {
    static_cast<void>(core_->send(
        core_->number_of(at), detail::compose_mail(self->ctrl(), std::forward<Args>(args)...), 0));
  }

  /// Gives an element's answer, as `runtime::request` does.
  template <class T = void, class... Args>
  auto request(const array_index& at, Args&&... args) const {
    return detail::begin_operation(
        detail::question_start<T, detail::first_answer>{*core_, "request", &at},
        std::forward<Args>(args)...);
  }

  /// Sends a message to every element, and completes once all have answered it. A handler that
  /// returns nothing answers by returning. The first error ends the wait, and names its element.
  template <class... Args>
  auto broadcast(Args&&... args) const {
    return detail::begin_operation(
        detail::question_start<void, detail::first_answer>{*core_, "broadcast"},
        std::forward<Args>(args)...);
  }

  /// The same, giving their answers combined by an associative and commutative `operation(T, T)`
  /// that captures nothing. The grouping depends only on where the elements are.
  template <class T, class Operation, class... Args>
  auto reduce(Operation, Args&&... args) const {
    detail::refuse_state<Operation>();
    return detail::begin_operation(detail::question_start<T, Operation>{*core_, "reduce"},
                                   std::forward<Args>(args)...);
  }

  /// Moves an element, whose state needs `inspect`, and completes once every rank knows. While the
  /// element awaits an answer, owes one or skips a message it stays, and after a second of that
  /// this fails with `errc::unavailable`.
  template <class... Extra>
  auto migrate(const array_index& at, int rank, Extra&&... extra) const {
    return begin<void>(
        "migrate", [&](auto done) { detail::start_migration(*core_, at, rank, std::move(done)); },
        std::forward<Extra>(extra)...);
  }

  /// Evens out the ranks by the time that the elements have run since the last call, and gives how
  /// many it moved. One rank calls it. An element that cannot move just now stays.
  template <class... Extra>
  auto rebalance(Extra&&... extra) const {
    return begin<std::int64_t>(
        "rebalance", [&](auto done) { detail::start_rebalancing(*core_, std::move(done)); },
        std::forward<Extra>(extra)...);
  }

  /// Collective. Waits as `runtime::quiesce` does, and then tells the elements to quit.
  template <class... Extra>
  auto close(Extra&&... extra) const {
    const auto start = [&](auto done) { detail::start_closing(core_, std::move(done)); };
    return detail::begin_together<void>({&core_->host().engine(), "close"}, start,
                                        std::forward<Extra>(extra)...);
  }

 private:
  friend detail::array_core& core_of(const actor_array& array) noexcept { return *array.core_; }

  template <class State>
  struct create_start {
    template <class...>
    using value = actor_array;

    template <class F, class... Args>
    void operator()(detail::completion<actor_array> done, bool, F&& function,
                    Args&&... args) const {
      using made = std::shared_ptr<detail::array_core>;
      detail::array_core::create(
          rt, shape, rule,
          element<State>::kind_with(std::forward<F>(function), std::forward<Args>(args)...),
          detail::converting<made>(std::move(done),
                                   [](made core) { return actor_array{std::move(core)}; }));
    }
    /// The other ranks still count on this one.
    void abandon(const auto&...) const {
      detail::array_core::create(
          rt, shape, {}, {}, detail::calling<std::shared_ptr<detail::array_core>>([](auto&&) {}));
    }
    [[nodiscard]] detail::operation_info about() const noexcept {
      return {&static_cast<detail::progress_engine&>(rt), "create"};
    }

    runtime& rt;
    const array_shape& shape;
    const placement_rule& rule;
  };

  template <class T, class F, class... Extra>
  auto begin(const char* name, const F& start, Extra&&... extra) const {
    return detail::begin_alone<T>({&core_->host().engine(), name}, start,
                                  std::forward<Extra>(extra)...);
  }

  future<> post_message(const array_index& at, caf::mailbox_element_ptr message,
                        std::size_t bytes) const;

  std::shared_ptr<detail::array_core> core_;
};

/// An actor of an array. Its own handle is good for its stay on one rank: what is sent to it later
/// is passed on, but monitors and links stay behind.
template <class State>
class element final : public detail::mail_watcher<caf::stateful_actor<State>>,
                      public detail::element_core {
 public:
  /// Elements come from `actor_array::create`.
  element(caf::actor_config& settings, detail::element_seed given)
      : detail::mail_watcher<caf::stateful_actor<State>>{settings},
        element_core{*this, std::move(given)} {}

  [[nodiscard]] array_index index() const noexcept {
    return seed().array->shape().index_of(seed().number);
  }
  [[nodiscard]] actor_array array() const noexcept { return actor_array{seed().array}; }
  /// False if it has come from another rank. Its function then need not fill the state, and should
  /// not send its first messages again.
  [[nodiscard]] bool is_new() const noexcept { return is_new_; }

  caf::behavior make_behavior() override { return begin(); }

 private:
  friend class actor_array;

  void on_mail() override { seed().array->note_arrival(); }
  [[nodiscard]] bool takes_delayed_messages() const noexcept override {
    return !seed().array->is_closing.load();
  }

  static constexpr bool is_saved = detail::inspectable<State> || detail::flat<State>;

  template <class F, class... Args>
  static detail::element_kind kind_with(F function, Args... args) {
    static_assert(std::is_invocable_v<const F&, element*, const Args&...>,
                  "an element's function takes odeon::element<State>*, and then the arguments");
    detail::element_kind made{detail::stable_name_of<State>(), &spawn_one, nullptr, {}};
    if constexpr (is_saved) {
      made.try_state = [](detail::reader& in) { static_cast<void>(detail::decode<State>(in)); };
      made.state_fields = &detail::field_lister::fields_of<State>;
    }
    made.behave = [function = std::move(function),
                   ... args = std::move(args)](element_core& core) -> caf::behavior {
      auto* const self = static_cast<element*>(&core);
      if constexpr (std::is_void_v<decltype(function(self, args...))>) {
        function(self, args...);
        return {};
      } else {
        return function(self, args...);
      }
    };
    return made;
  }

  static detail::resident spawn_one(caf::actor_system& system, detail::element_seed given) {
    const std::int64_t number = given.number;
    auto made = caf::actor_cast<caf::strong_actor_ptr>(
        system.spawn<element, caf::lazy_init>(std::move(given)));
    return {number, static_cast<element*>(made->get()), std::move(made)};
  }

  void save_to(detail::writer& out) override {
    if constexpr (is_saved) detail::encode(out, this->state);
  }
  void load_from(detail::reader& in) override {
    if constexpr (is_saved) detail::decode(in, this->state);
  }
  void clear_state() override {
    if constexpr (is_saved && std::is_move_assignable_v<State>) this->state = State{};
  }
};

}  // namespace odeon
