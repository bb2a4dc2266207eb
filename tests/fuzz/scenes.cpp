#include "fuzz/scenes.hpp"

#include <caf/all.hpp>
#include <map>
#include <set>
#include <variant>

#include "odeon/runtime/detail/rank/io_support.hpp"

namespace odeon::fuzz {
namespace {

/// A user's type that holds itself.
struct tree {
  std::string name;
  std::vector<tree> branches;
};

template <class Inspector>
typename Inspector::result_type inspect(Inspector& f, tree& x) {
  return f(caf::meta::type_name("tree"), x.name, x.branches);
}

ODEON_MESSAGE(tree, "fuzz.tree")

using table = std::map<std::string, std::vector<std::optional<std::int16_t>>>;
using choice = std::variant<bool, double, std::tuple<std::string, std::array<std::uint8_t, 3>>>;

void expect(bool is_right) {
  if (!is_right) throw error{errc::malformed, "a scene got a wrong answer"};
}

std::size_t count_all(const table& rows, const choice& picked, const tree& root) {
  return rows.size() + picked.index() + root.branches.size();
}

tree sapling() {
  return {"root", {{"left", {}}, {"right", {{"leaf", {}}}}}};
}

task<int> add_later(runtime& rt, int& sum, int term) {
  co_await rt.sleep(std::chrono::microseconds{1});
  co_return sum += term % 100;
}

task<> make_calls(runtime& rt) {
  const dist<int> sum{rt.world(), 0};
  if (rt.rank() == 0) {
    const table rows{{"a", {1, std::nullopt}}, {"b", {}}};
    const choice picked{std::in_place_index<2>};
    const tree root = sapling();
    for (const place where : {place::master, place::scheduler, place::any_worker})
      expect(co_await rt.rpc<count_all>({1, where}, rows, picked, root) == 6);
    expect((co_await rt.rpc<sapling>(2)).name == "root");
    co_await rt.post(1, [](int& there, std::uint8_t term) { there = term; }, sum, std::uint8_t{2});
    expect(co_await rt.rpc<add_later>(1, sum, 3) == 5);
    const auto refuse = [] { throw error{errc::unavailable, "it always fails"}; };
    expect(!co_await rt.rpc(1, refuse).result());
  }
  co_await rt.quiesce();
}

task<> share_memory(runtime& rt) {
  if (rt.rank() != 0) co_return;
  const auto allocate = [](runtime& there) { return there.allocate<std::uint64_t>(4); };
  const global_ptr<std::uint64_t> theirs = co_await rt.rpc(1, allocate);
  co_await rt.put(std::uint64_t{7}, theirs);
  const auto read = [](runtime& there, global_ptr<std::uint64_t> word) { return there.get(word); };
  for (const int rank : {1, 2}) expect(co_await rt.rpc(rank, read, theirs) == 7);
  const auto free = [](runtime& there, global_ptr<std::uint64_t> words) {
    there.deallocate(words);
  };
  co_await rt.rpc(1, free, theirs);
}

caf::behavior servant(caf::event_based_actor* self) {
  self->set_exit_handler([self](const caf::exit_msg& news) {
    if (news.reason == caf::exit_reason::user_shutdown) self->quit(news.reason);
  });
  self->set_down_handler([](const caf::down_msg&) {});
  // It echoes only requests. A forged sender could have it answer its own answers for ever.
  self->set_default_handler([](caf::scheduled_actor* it, caf::message_view& unknown) {
    return it->current_message_id().is_request() ? caf::reflect(it, unknown)
                                                 : caf::drop(it, unknown);
  });
  return {
      [](const tree& root) { return root.name; },
      [self](caf::forward_atom, const caf::actor& to, const tree& root) {
        if (to) self->delegate(to, root);
      },
      [self](caf::link_atom, const caf::actor& other) {
        if (!other) return;
        self->monitor(other);
        self->link_to(other);
      },
      [self](caf::unlink_atom, const caf::actor& other) {
        if (other) self->unlink_from(other);
      },
      [self](caf::close_atom) { self->quit(caf::make_error(caf::sec::runtime_error, "asked")); }};
}

task<> send_messages(runtime& rt) {
  if (rt.rank() != 0) co_return;
  const caf::actor first = co_await rt.spawn_on<servant>(1);
  const caf::actor second = co_await rt.spawn_on<servant>(2);
  const tree root = sapling();
  expect(co_await rt.request<std::string>(first, caf::forward_atom_v, second, root) == "root");
  const caf::message many = caf::make_message(
      true, 1.5F, 2.5L, std::u16string{u"a"}, std::vector<char>{'b'}, std::vector<int>{1, 2},
      std::set<std::string>{"c"}, std::map<std::string, std::string>{{"d", "e"}}, caf::unit,
      caf::duration{std::chrono::seconds{1}}, caf::timespan{2}, caf::timestamp{}, first.address(),
      caf::make_error(caf::sec::runtime_error, "f"), caf::down_msg{second.address(), caf::none});
  expect((co_await rt.request<caf::message>(first, 1, many)).size() == 2);
  // Its error quotes the answer.
  expect(!co_await rt.request<double>(first, 1, many).result());
}

task<> watch_actors(runtime& rt) {
  if (rt.rank() != 0) co_return;
  {
    const caf::actor first = co_await rt.spawn_on<servant>(1);
    const caf::actor second = co_await rt.spawn_on<servant>(2);
    co_await rt.request(first, caf::link_atom_v, second);
    co_await rt.request(first, caf::unlink_atom_v, second);
    co_await rt.request(second, caf::link_atom_v, first);
    co_await rt.request(first, caf::close_atom_v);
    expect(!co_await rt.request(first, caf::close_atom_v).result());
  }
  // That frees the proxies.
  co_await rt.request(rt.scheduler().actor(), caf::flush_atom_v);
}

task<> work_together(runtime& rt) {
  team& all = rt.world();
  const std::string name = std::to_string(rt.rank());
  co_await all.barrier();
  expect(co_await all.allreduce(1U, std::plus<>{}) == scene_ranks);
  expect(co_await all.broadcast(name, 1) == "1");
  expect((co_await all.gather(name, 2)).empty() == (rt.rank() != 2));
  const std::vector<std::string> parts(scene_ranks, name);
  expect((co_await all.alltoallv(parts)).at(1) == "1");
  const std::map<int, std::string> few{{(rt.rank() + 1) % rt.size(), name}};
  expect((co_await detail::io_support::route(all, few)).size() == 1);
}

/// Short arrays travel in the steps or as parcels, and long ones in chunks.
task<> work_on_arrays(runtime& rt) {
  team& all = rt.world();
  std::vector<unsigned> few(scene_ranks, 1);
  std::vector<unsigned> many(2100, 1);
  const std::vector<std::size_t> counts(scene_ranks, 1);
  co_await all.alltoallv_into(few, counts, few, counts);
  co_await all.inclusive_scan_into(few, few, ops::sum);
  co_await all.allreduce_into(many, many, ops::sum);
  expect(many.back() == scene_ranks);
  many.resize(4100);
  const std::vector<std::vector<unsigned>> parts{{}, many, few};
  expect((co_await all.scatter(parts, 0)).empty() == (rt.rank() == 0));
  const std::vector<neighbor_block> sent{{(rt.rank() + 1) % rt.size(), 0, 1}};
  const std::vector<neighbor_block> received{{(rt.rank() + rt.size() - 1) % rt.size(), 1, 1}};
  const neighbor_exchange<unsigned> ring = co_await all.neighbors<unsigned>(sent, received);
  co_await ring.exchange(few, few);
}

task<> split_up(runtime& rt) {
  const team part = co_await rt.world().split(rt.rank() / 2, -rt.rank());
  const dist<int> shared{part, rt.rank()};
  const std::vector<int> members = co_await part.allgather(rt.rank());
  expect(std::ssize(members) == part.size());
  expect(co_await rt.rpc(
             members.front(), [](int& there) { return there; }, shared) == members.front());
  expect(!co_await part.reduce(1U, std::plus<>{}, rt.rank() == 0 ? 0 : 9).result());
  co_await rt.local_team().barrier();
}

/// Enough of them that the first are forgotten.
task<> shrink_teams(runtime& rt) {
  for (int round = 0; round < 10; ++round) {
    const team part = co_await rt.world().split(0, rt.rank());
    co_await part.shrink();
  }
}

}  // namespace

std::span<const scene> scenes() noexcept {
  static constexpr std::array<scene, 8> all{make_calls,   share_memory,  send_messages,
                                            watch_actors, work_together, split_up,
                                            shrink_teams, work_on_arrays};
  return all;
}

}  // namespace odeon::fuzz
