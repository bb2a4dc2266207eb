#include "actor_crowds.hpp"

#include <algorithm>
#include <caf/event_based_actor.hpp>
#include <chrono>
#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "side.hpp"

namespace bench {
namespace {

using count = std::uint64_t;
using caf::behavior;
using self_pointer = caf::event_based_actor*;

/// What a leader waits for: a number of reports that add up to a sum.
struct tally {
  count reports = 0;
  count sum = 0;
  /// Those that must be told to quit afterwards.
  std::vector<caf::actor> crowd{};
};

/// Members report with `caf::add_atom` and a number.
template <tally (*Start)(self_pointer, count)>
behavior leader(self_pointer self) {
  const auto left = std::make_shared<tally>();
  const auto answer = std::make_shared<caf::response_promise>();
  return {[=](count rounds) {
            *answer = self->make_response_promise();
            *left = Start(self, rounds);
          },
          [=](caf::add_atom, count part) {
            left->sum -= part;
            if (--left->reports != 0) return;
            for (const caf::actor& each : std::exchange(left->crowd, {}))
              self->send_exit(each, caf::exit_reason::user_shutdown);
            answer->deliver(left->sum == 0);
          }};
}

/// Each sends a burst in a turn.
behavior fan_sender(self_pointer self, const caf::actor& receiver, count rounds) {
  self->send(self, count{0});
  return {[=](count sent) {
    constexpr count burst = 100;
    for (const count end = std::min(rounds, sent + burst); sent < end; ++sent)
      self->send(receiver, caf::add_atom_v, sent);
    sent < rounds ? self->send(self, sent) : self->quit();
  }};
}

tally start_fan_in(self_pointer self, count rounds) {
  for (count sender = 0; sender < crowd_size; ++sender)
    self->spawn(fan_sender, caf::actor{self}, rounds);
  return {crowd_size * rounds, crowd_size * sum_below(rounds)};
}

behavior ring_member(self_pointer self, const caf::actor& chief) {
  return {[=](const caf::actor& next) {
    self->become([=](count left, count hops) {
      left == 0 ? self->send(chief, caf::add_atom_v, hops) : self->send(next, left - 1, hops + 1);
    });
  }};
}

tally start_ring(self_pointer self, count rounds) {
  std::vector<caf::actor> ring(crowd_size);
  for (caf::actor& each : ring) each = self->spawn(ring_member, caf::actor{self});
  for (count index = 0; index < crowd_size; ++index)
    self->send(ring[index], ring[(index + 1) % crowd_size]);
  self->send(ring.front(), crowd_size * rounds, count{0});
  return {1, crowd_size * rounds, std::move(ring)};
}

behavior tree_node(self_pointer self, const caf::actor& parent, count leaves) {
  if (leaves == 1) {
    self->send(parent, caf::add_atom_v, count{1});
    return {};
  }
  for (const count half : {leaves / 2, leaves - leaves / 2})
    self->spawn(tree_node, caf::actor{self}, half);
  return {[self, parent, first = count{0}](caf::add_atom, count found) mutable {
    if (first == 0) return void(first = found);
    self->send(parent, caf::add_atom_v, first + found);
    self->quit();
  }};
}

tally start_tree(self_pointer self, count rounds) {
  self->spawn(tree_node, caf::actor{self}, crowd_size * rounds);
  return {1, crowd_size * rounds};
}

behavior chatterer(self_pointer self, const caf::actor& chief, count rounds) {
  struct state {
    std::vector<caf::actor> crowd;
    std::minstd_rand dice;
    count answers = 0;
  };
  const auto own = std::make_shared<state>();
  const auto ask = [=] { self->send(own->crowd[own->dice() % crowd_size], caf::get_atom_v); };
  return {[=](std::vector<caf::actor>& crowd, count seed) {
            own->crowd = std::move(crowd);
            own->dice.seed(seed + 1);
            ask();
          },
          [](caf::get_atom) { return caf::ok_atom_v; },
          [=](caf::ok_atom) {
            ++own->answers < rounds ? ask() : self->send(chief, caf::add_atom_v, own->answers);
          }};
}

tally start_chatter(self_pointer self, count rounds) {
  std::vector<caf::actor> crowd(crowd_size);
  for (caf::actor& each : crowd) each = self->spawn(chatterer, caf::actor{self}, rounds);
  for (count index = 0; index < crowd_size; ++index) self->send(crowd[index], crowd, index);
  return {crowd_size, crowd_size * rounds, std::move(crowd)};
}

void ask_server(self_pointer self, const caf::actor& server, const caf::actor& chief, count rounds,
                count done) {
  if (done == rounds) return self->send(chief, caf::add_atom_v, done);
  self->request(server, std::chrono::seconds{30}, done).then([=](count next) {
    ask_server(self, server, chief, rounds, next);
  });
}

tally start_clients(self_pointer self, count rounds) {
  const caf::actor server =
      self->spawn([]() -> behavior { return {[](count number) { return number + 1; }}; });
  for (count client = 0; client < crowd_size; ++client)
    self->spawn(ask_server, server, caf::actor{self}, rounds, count{0});
  return {crowd_size, crowd_size * rounds, {server}};
}

}  // namespace

std::map<std::string_view, crowd_leader> crowd_leaders() {
  return {{"fan-in", leader<start_fan_in>},
          {"ring", leader<start_ring>},
          {"tree", leader<start_tree>},
          {"chatter", leader<start_chatter>},
          {"clients", leader<start_clients>}};
}

}  // namespace bench
