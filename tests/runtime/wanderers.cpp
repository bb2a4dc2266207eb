#include "wanderers.hpp"

#include <fmt/format.h>

#include <map>

namespace odeon::test {
namespace {

struct wanderer {
  /// By writer: an element's index, or below 0 a rank.
  std::map<int, int> received;
  int written = 0;
  std::int64_t moves = 0;
  /// The rank that it was last seen on.
  int rank = -1;
  std::string complaint;
};

template <class Inspector>
auto inspect(Inspector& visit, wanderer& it) {
  return visit(it.received, it.written, it.moves, it.rank, it.complaint);
}

/// Each element writes to this many after it.
constexpr int readers = 2;

caf::behavior wander(element<wanderer>* self, int letters) {
  const int own = static_cast<int>(self->index().x);
  const auto size = static_cast<int>(self->array().shape().x);
  if (self->is_new()) self->array().send(self, own, caf::tick_atom_v);
  return {[=](caf::tick_atom) {
            runtime& rt = runtime_of(self);
            for (int step = 1; step <= readers; ++step)
              self->array().send(self, (own + step) % size, own, self->state.written);
            if (rt.random() % 8 == 0)
              self->array().migrate(
                  own, static_cast<int>(rt.random() % 1000) % rt.size(),
                  on(rt.scheduler(), [](const result<>& moved) { moved.value(); }));
            if (++self->state.written < letters) self->array().send(self, own, caf::tick_atom_v);
          },
          [=](int writer, int number) {
            wanderer& state = self->state;
            const int here = runtime_of(self).rank();
            if (const int before = std::exchange(state.rank, here); before >= 0 && before != here)
              ++state.moves;
            const int expected = state.received[writer]++;
            if (number != expected && state.complaint.empty())
              state.complaint =
                  fmt::format("{} got {} from {} in place of {}. ", own, number, writer, expected);
          },
          [=](caf::get_atom) {
            std::string complaint = self->state.complaint;
            int sum = 0;
            for (const auto& [writer, count] : self->state.received) sum += count;
            if (sum != (readers + runtime_of(self).size()) * letters)
              complaint += fmt::format("{} got {} letters. ", own, sum);
            return complaint;
          },
          [=](caf::add_atom) { return self->state.moves; }};
}

}  // namespace

task<std::int64_t> write_while_moving(runtime& rt, int elements, int letters) {
  const actor_array all =
      co_await actor_array::create<wanderer>(rt, elements, by_hash, wander, letters);
  const int own = -1 - rt.rank();
  promise<> answered;
  for (int number = 0; number < letters; ++number) {
    const std::uint64_t way = rt.random() % 4;
    if (way == 0) all.broadcast(own, number, answered);
    for (int at = 0; way != 0 && at < elements; ++at) {
      if (way == 1) all.request(at, own, number, answered);
      if (way != 1) co_await all.post(at, own, number);
    }
    const std::uint64_t luck = rt.random();
    all.migrate(luck % static_cast<unsigned>(elements), static_cast<int>(luck >> 40) % rt.size(),
                answered);
    if (luck % 7 == 0) all.rebalance(answered);
    co_await rt.sleep(std::chrono::microseconds{rt.random() % 40});
  }
  co_await answered.finalize();
  co_await rt.quiesce();
  const std::string complaints = co_await all.reduce<std::string>(std::plus<>{}, caf::get_atom_v);
  if (!complaints.empty()) throw std::runtime_error{complaints};
  const auto moves = co_await all.reduce<std::int64_t>(std::plus<>{}, caf::add_atom_v);
  co_await all.close();
  co_return moves;
}

}  // namespace odeon::test
