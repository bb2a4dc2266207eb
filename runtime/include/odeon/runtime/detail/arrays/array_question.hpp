#pragma once

// A message to one element or to all, whose answers are combined on each rank and then by the
// asker.

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "odeon/personas/when_all.hpp"
#include "odeon/runtime/detail/arrays/array_core.hpp"
#include "odeon/runtime/detail/calls/remote_call.hpp"
#include "odeon/runtime/detail/collectives/collective.hpp"

namespace odeon::detail {

struct first_answer {
  template <class T>
  T operator()(T first, const T&) const {
    return first;
  }
};

/// Combines values in the order of their places, whatever order they come in. The first error ends
/// it at once, since others may be waiting for whoever failed. Any thread may call it.
template <class Value, class Operation>
class answer_fold {
 public:
  answer_fold(std::size_t places, completion<std::optional<Value>> done)
      : values_(places), left_{places + 1}, done_{std::move(done)} {}

  void put(std::size_t place, result<std::optional<Value>>&& answer) noexcept {
    if (!answer) return fail(answer.error());
    values_[place] = *std::move(answer);
    count_down();
  }

  /// For each value, and once more when all have been asked for.
  void count_down() noexcept {
    if (left_.fetch_sub(1) != 1 || has_ended_.exchange(true)) return;
    done_(attempt<std::optional<Value>>([this] {
      std::optional<Value> sum;
      for (std::optional<Value>& each : values_) {
        if (!each) continue;
        if (sum) each = remake<Operation>()(std::move(*sum), std::move(*each));
        sum = std::move(each);
      }
      return sum;
    }));
  }

  void fail(const error& cause) noexcept {
    if (!has_ended_.exchange(true)) done_(cause);
  }

  std::shared_ptr<void> loss_watch;

 private:
  std::vector<std::optional<Value>> values_;
  std::atomic<std::size_t> left_;
  std::atomic<bool> has_ended_{false};
  completion<std::optional<Value>> done_;
};

template <class T, class Operation>
class array_question {
  using value = tuple_element_for<T>;
  using partial = std::optional<value>;
  using fold = answer_fold<value, Operation>;

 public:
  /// `name` is what errors call it.
  static void ask(array_core& array, std::int64_t number, caf::message content, const char* name,
                  completion<T> done) {
    actor_rank& host = array.host();
    const int ranks = number == every_element ? host.net().settings().size : 1;
    const auto all = std::make_shared<fold>(ranks, calling<partial>(finisher{std::move(done)}));
    if (host.net().settings().survives)
      all->loss_watch = watch_for_loss(host, [weak = std::weak_ptr{all}, name](const error& cause) {
        if (const auto open = weak.lock()) open->fail(renamed(name, cause));
      });
    array.dispatch(
        [array = array.shared_from_this(), number, content = std::move(content), name, all, ranks] {
          const result<> asked = attempt<void>([&] {
            array->check_open();
            for (int place = 0; place < ranks; ++place)
              ask_rank(*array, number == every_element ? place : array->rank_of(number), number,
                       content, name, calling<partial>([all, place](result<partial>&& answer) {
                         all->put(static_cast<std::size_t>(place), std::move(answer));
                       }));
          });
          if (asked) return all->count_down();
          all->fail(renamed(name, asked.error()));
        });
  }

 private:
  struct finisher {
    void operator()(result<partial>&& sum) {
      done(attempt<T>([&] { return static_cast<T>(std::move(sum).value().value()); }));
    }
    completion<T> done;
  };

  struct open_request : recycled {
    std::shared_ptr<fold> all;
    std::size_t place;
    resident asked;
  };

  static void ask_rank(array_core& array, int rank, std::int64_t number,
                       const caf::message& content, const char* name, completion<partial> done) {
    actor_rank& host = array.host();
    if (rank == host.rank()) {
      ask_here(array, number, content, std::move(done));
      return array.count_sent(true);
    }
    const open_call call =
        begin_call(host, rank, {name, &done.release(), &finish_call<partial>}, false, false);
    if (call.link == nullptr) return;
    try {
      outgoing out{host.net(), *call.link, lane::direct};
      encode(out, call.token);
      out.write_size(array.id());
      encode(out, number);
      encode(out, content);
      out.send(kind_for(with_poller, kind));
      array.count_sent(false);
    } catch (...) {
      call.link->pending.withdraw(call.token, to_error(std::current_exception()));
    }
  }

  static void ask_here(array_core& array, std::int64_t number, const caf::message& content,
                       completion<partial> done) {
    const auto asked = attempt<std::span<const resident>>([&] { return array.residents(number); });
    if (!asked) return done(asked.error());
    const auto all = std::make_shared<fold>(asked->size(), std::move(done));
    for (std::size_t place = 0; const resident& each : *asked) {
      ++each.element->unanswered;
      array.host().request(each.element->actor(), content,
                           {new open_request{{}, all, place++, each}, &take_answer});
    }
    all->count_down();
  }

  static void take_answer(void* waiting, caf::mailbox_element& answer, int rank) noexcept {
    const std::unique_ptr<open_request> request{static_cast<open_request*>(waiting)};
    element_core& element = *request->asked.element;
    --element.unanswered;
    result<T> read = read_answer<T>(answer, rank);
    if (!read) {
      const std::string who = element.seed().array->name_of(request->asked.number);
      request->all->fail({read.error().code(), who + ": " + read.error().what()});
    } else if constexpr (std::is_void_v<T>) {
      request->all->put(request->place, partial{value{}});
    } else {
      request->all->put(request->place, partial{*std::move(read)});
    }
  }

  static bool invoke(call_site& site, reader& in) {
    decode(in, site.from.token);
    site.from.waits = true;
    const std::uint64_t id = in.read_size();
    const auto number = decode<std::int64_t>(in);
    const result<caf::message> content =
        attempt<caf::message>([&] { return decode<caf::message>(in); });
    site.settle();
    const result<> found = with_array(site.rt, id, [&](array_core& array) {
      const caf::message& asked = content.value();
      ask_here(array, number, asked, calling<partial>(site.from));
    });
    if (!found) site.from(result<>{found});
    return true;
  }

  static inline const std::uint32_t kind = register_for_poller(&invoke, typeid(array_question));
};

template <class T, class Operation>
struct question_start {
  template <class...>
  using value = T;

  template <class... Args>
  auto operator()(completion<T> done, bool, Args&&... args) const {
    static_assert(sizeof...(Args) > 0, "the elements need a message");
    const result<std::int64_t> number = attempt<std::int64_t>(
        [this] { return at != nullptr ? array.number_of(*at) : every_element; });
    if (!number) return done(number.error());
    array_question<T, Operation>::ask(array, *number, compose_message(std::forward<Args>(args)...),
                                      name, std::move(done));
  }

  [[nodiscard]] operation_info about() const noexcept { return {&array.host().engine(), name}; }

  array_core& array;
  const char* name;
  /// Null for every element.
  const array_index* at = nullptr;
};

}  // namespace odeon::detail
