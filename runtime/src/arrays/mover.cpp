#include "arrays/mover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "arrays/rank_arrays.hpp"
#include "collectives/trees.hpp"

namespace odeon::detail {
namespace {

using refusals = std::vector<refused_move>;

std::pair<std::uint64_t, std::int64_t> element_of(const element_move& move) noexcept {
  return {move.array, move.number};
}

/// A record is the array's id, the element's number and its state.
struct element_arrival {
  static bool invoke(call_site& site, reader& in) {
    const std::uint64_t id = in.read_size();
    const auto number = static_cast<std::int64_t>(in.read_size());
    const fabric::bytes state = in.take(in.remaining());
    const array_table& table = rank_arrays::of(site.rt).table;
    const std::lock_guard guard{table.lock()};
    if (array_core* const array = table.find(id))
      array->expect(number, {{state.begin(), state.end()}, in.peer()});
    return true;
  }

  static inline const std::uint32_t kind = register_for_poller(&invoke, typeid(element_arrival*));
};

/// Inside the element. If this throws, nothing has changed.
void send_away(element_core& element, const element_move& move) {
  actor_rank& host = element.seed().array->host();
  if (host.owes_answer(element.actor())) throw error{errc::unavailable, "it owes an answer"};
  message_engine& net = host.net();
  outgoing out{net, net.to(static_cast<int>(move.rank)), lane::direct};
  out.write_size(move.array);
  out.write_size(static_cast<std::uint64_t>(move.number));
  element.save_to(out);
  out.send(kind_for(with_poller, element_arrival::kind));
  element.retire();
}

struct sweep_below {
  task<refusals> operator()(runtime& rt, move_step step, std::vector<element_move> moves) const {
    return rank_arrays::of(rt).mover.sweep(step, std::move(moves));
  }
};

template <class F, class... Args>
auto call_for_round(actor_rank& host, int rank, const Args&... args) {
  return begin_operation(
      rpc_start<F>{host, {rank, place::scheduler}, {.name = "migration", .always_admitted = true}},
      args...);
}

}  // namespace

void array_mover::close() noexcept {
  requests_.clear();
}

future<refusals> array_mover::request(std::vector<element_move> moves) {
  auto [refused, done] = make_future<refusals>();
  requests_.push_back({std::move(moves), std::move(done)});
  if (!std::exchange(is_leading_, true)) static_cast<void>(start(lead_rounds()));
  return std::move(refused);
}

task<> array_mover::lead_rounds() {
  while (!requests_.empty()) {
    std::vector<move_request> served;
    std::vector<element_move> moves;
    std::map<std::pair<std::uint64_t, std::int64_t>, std::size_t> requested_by;
    const auto is_taken = [&](const element_move& each) {
      return requested_by.contains(element_of(each));
    };
    for (; !requests_.empty() && std::ranges::none_of(requests_.front().moves, is_taken);
         requests_.pop_front()) {
      for (const element_move& each : requests_.front().moves) {
        requested_by.emplace(element_of(each), served.size());
        moves.push_back(each);
      }
      served.push_back(std::move(requests_.front()));
    }
    const future<refusals> round = start(lead_round(std::move(moves)));
    const result<refusals> refused = co_await round.result();
    std::vector<refusals> answers(served.size());
    if (refused)
      for (const refused_move& each : *refused)
        answers[requested_by.at(element_of(each.which))].push_back(each);
    for (std::size_t place = 0; place < served.size(); ++place)
      served[place].done(refused ? result<refusals>{std::move(answers[place])} : refused.error());
  }
  is_leading_ = false;
}

task<refusals> array_mover::lead_round(std::vector<element_move> moves) {
  {
    const std::shared_lock guard{table_.lock()};
    table_.check_running();
    std::erase_if(moves, [this](const element_move& each) {
      const array_core* const array = table_.find(each.array);
      return array == nullptr || array->rank_of(each.number) == each.rank;
    });
  }
  if (moves.empty()) co_return refusals{};
  std::ranges::sort(moves, {}, element_of);
  const std::vector<element_move> none;
  try {
    co_await sweep(move_step::shut, none);
    refusals refused = co_await sweep(move_step::pack, moves);
    std::set<std::pair<std::uint64_t, std::int64_t>> staying;
    for (const refused_move& each : refused) staying.insert(element_of(each.which));
    std::erase_if(moves, [&](const auto& each) { return staying.contains(element_of(each)); });
    co_await sweep(move_step::turn, moves);
    co_await sweep(move_step::release, none);
    co_await sweep(move_step::open, none);
    co_return refused;
  } catch (const error& cause) {
    // Every rank will hear of a loss by itself. After anything else they would wait for ever.
    if (!is_departure(cause)) table_.host().engine().fail(cause);
    // The next round must not begin before this rank has.
    table_.stop(cause);
    throw;
  }
}

task<refusals> array_mover::sweep(move_step step, std::vector<element_move> moves) {
  std::vector<future<refusals>> below;
  for (const int child : binomial_tree::children_of(face_.rank(), face_.size()))
    below.push_back(call_for_round<sweep_below>(table_.host(), child, step, moves));
  refusals refused;
  if (step == move_step::shut) table_.shut();
  if (step == move_step::pack) refused = co_await pack(moves);
  if (step == move_step::turn) turn(moves);
  if (step == move_step::release) table_.send_those_set_aside();
  if (step == move_step::open) table_.open();
  if (step != move_step::turn && step != move_step::open) co_await fence();
  for (future<refusals>& each : below) {
    refusals theirs = co_await std::move(each);
    std::ranges::move(theirs, std::back_inserter(refused));
  }
  co_return refused;
}

task<refusals> array_mover::pack(std::vector<element_move> moves) {
  std::vector<std::pair<element_move, future<>>> leaving;
  {
    const std::shared_lock guard{table_.lock()};
    table_.check_running();
    for (const element_move& each : moves) {
      const array_core* const array = table_.find(each.array);
      if (array == nullptr || array->rank_of(each.number) != face_.rank()) continue;
      auto [left, done] = make_future<void>();
      leaving.emplace_back(each, std::move(left));
      array->residents(each.number)
          .front()
          .element->visit([each, done = std::make_shared<completion<void>>(std::move(done))](
                              element_core& element, const result<>& status) {
            (*done)(status ? attempt<void>([&] { send_away(element, each); }) : result<>{status});
          });
    }
  }
  refusals refused;
  for (const auto& each : leaving) {
    const result<> left = co_await each.second.result();
    if (!left) refused.push_back({each.first, left.error().code(), left.error().what()});
  }
  co_return refused;
}

/// The moves are sorted.
void array_mover::turn(const std::vector<element_move>& moves) {
  table_.set_held_aside();
  const std::lock_guard guard{table_.lock()};
  table_.check_running();
  for (auto next = moves.begin(); next != moves.end();) {
    const std::uint64_t id = next->array;
    array_core* const array = table_.find(id);
    std::vector<std::int64_t> moved;
    for (; next != moves.end() && next->array == id; ++next) {
      if (array != nullptr) array->relocate(next->number, static_cast<int>(next->rank));
      moved.push_back(next->number);
    }
    if (array == nullptr) continue;
    for (const resident& each : array->settle(moved)) each.element->wake();
  }
}

task<> array_mover::fence() {
  actor_rank& host = table_.host();
  const std::vector<peer_link*> links = host.net().rank_links();
  std::vector<future<>> answers;
  answers.reserve(links.size());
  for (const peer_link* link : links)
    answers.push_back(call_for_round<do_nothing>(host, link->rank()));
  for (const future<>& each : answers) co_await each;
}

}  // namespace odeon::detail
