#include "teams/collectives.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "odeon/actors/detail/outgoing.hpp"
#include "odeon/personas/detail/persona_core.hpp"
#include "rpc/function_table.hpp"

namespace odeon::detail {

collectives::collectives(node& host, std::uint8_t id, lane which)
    : host_{host}, id_{id}, lane_{which}, steps_{plan(host.rank(), host.net().settings().size)} {}

/// The ranks beyond a power of two are folded into their neighbours first, and told at the end.
/// Lower ranks always stand on the left, so every rank computes the same bits.
std::vector<collectives::step> collectives::plan(int rank, int size) {
  const auto players = static_cast<int>(std::bit_floor(static_cast<unsigned>(size)));
  const int pairs = size - players;
  const bool paired = rank < 2 * pairs;
  if (paired && rank % 2 == 0) return {{rank + 1, true, combine::replace}};

  std::vector<step> steps;
  if (paired) steps.push_back({rank - 1, false, combine::theirs_first});
  const int seat = paired ? rank / 2 : rank - pairs;
  for (int distance = 1; distance < players; distance *= 2) {
    const int other = seat ^ distance;
    steps.push_back({other < pairs ? 2 * other + 1 : other + pairs, true,
                     other < seat ? combine::theirs_first : combine::ours_first});
  }
  if (paired) steps.push_back({rank - 1, true, combine::nothing});
  return steps;
}

bool collectives::on_master() const noexcept {
  return find_home() == &host_.master().core();
}

void collectives::start(std::unique_ptr<reduction> operation) {
  if (closed_) return operation->finish(ended_early());
  if (!on_master())
    return host_.master().post(
        [this, operation = std::move(operation)]() mutable { start(std::move(operation)); });
  progress state{started_++, std::move(operation), 0, {}};
  if (advance(state)) {
    finish(state);
  } else {
    under_way_.push_back(std::move(state));
  }
}

bool collectives::advance(progress& state) {
  while (state.step < steps_.size()) {
    const step& next = steps_[state.step];
    if (next.sends) send(state, next.peer);
    if (next.receives == combine::nothing) {
      ++state.step;
    } else if (const auto early = early_.extract({state.number, next.peer})) {
      reader in{early.mapped().view(), &host_.net().handles(), next.peer};
      receive(state, in);
    } else {
      return false;
    }
  }
  return true;
}

void collectives::send(progress& state, int peer) {
  outgoing out{host_.net(), host_.net().to(peer), lane_};
  out.write_byte(id_);
  out.write_size(state.number);
  const std::size_t prefix = out.written();
  if (state.status) {
    state.status = attempt<void>([&] {
      out.write_byte(0);
      encode(out, state.operation->signature);
      state.operation->write(out);
    });
  }
  if (!state.status) {
    constexpr std::size_t longest_text = 500;
    out.truncate(prefix);
    encode(out, state.status.error().code());
    encode(out, std::string_view{state.status.error().what()}.substr(0, longest_text));
  }
  // This rank may be done with the collective, and compute, while its peer waits for this.
  out.send(collective_record, true);
}

void collectives::receive(progress& state, reader& in) {
  const combine how = steps_[state.step++].receives;
  if (!state.status) return;
  state.status = attempt<void>([&] {
    if (const std::uint8_t code = in.read_byte(); code != 0)
      throw error{static_cast<errc>(code), decode<std::string>(in)};
    if (decode<std::uint32_t>(in) != state.operation->signature)
      throw error{errc::misuse, fmt::format("ranks {} and {} called different collectives",
                                            std::min(host_.rank(), in.peer()),
                                            std::max(host_.rank(), in.peer()))};
    state.operation->read(in, how);
    in.expect_end();
  });
}

void collectives::finish(progress& state) {
  if (state.status) return state.operation->finish({});
  const error& cause = state.status.error();
  state.operation->finish(
      error{cause.code(), fmt::format("{}: {}", state.operation->name, cause.what())});
}

void collectives::on_message(connection& from, reader& in) {
  if (closed_) return;
  const std::uint64_t number = in.read_size();
  const auto state = std::ranges::lower_bound(under_way_, number, {}, &progress::number);
  if (state == under_way_.end() || state->number != number ||
      steps_[state->step].peer != from.rank()) {
    fabric::buffer copy = host_.net().endpoint().buffers().copy(in.take(in.remaining()));
    if (!early_.emplace(std::pair{number, from.rank()}, std::move(copy)).second)
      reader::reject("a collective's message came twice");
    return;
  }
  receive(*state, in);
  if (!advance(*state)) return;
  finish(*state);
  under_way_.erase(state);
}

void collectives::close() {
  closed_ = true;
  for (progress& state : std::exchange(under_way_, {})) {
    state.status = ended_early();
    finish(state);
  }
  early_.clear();
}

void collectives::describe_waits(std::vector<std::string>& waits) const {
  for (const progress& state : under_way_)
    waits.push_back(fmt::format("rank {} in {} (collective number {})", steps_[state.step].peer,
                                state.operation->name, state.number));
}

}  // namespace odeon::detail
