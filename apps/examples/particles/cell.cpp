#include "cell.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace particles {
namespace {

using cell_actor = odeon::element<cell_state>;

constexpr double wind_x = 0.02;
constexpr double wind_y = 0.1;
/// Less than a square in a step, so that only neighbours trade particles.
constexpr double top_speed = 0.9;
constexpr int neighbours = 8;

/// SplitMix64.
std::uint64_t scramble(std::uint64_t number) noexcept {
  std::uint64_t bits = (number + 1) * 0x9e37'79b9'7f4a'7c15;
  bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
  return bits ^ bits >> 31;
}

double fraction(std::uint64_t number) noexcept {
  return static_cast<double>(scramble(number) >> 11) * 0x1p-53;
}

/// Each pair in a cell pushes apart, so a cell's work grows with the square of its crowd.
void push_apart(std::vector<particle>& crowd) {
  constexpr double strength = 1e-6;
  constexpr double softening = 0.01;
  constexpr double drag = 0.1;
  for (particle& each : crowd) {
    double force_x = 0;
    double force_y = 0;
    for (const particle& other : crowd) {
      const double dx = each.x - other.x;
      const double dy = each.y - other.y;
      const double push = strength / (dx * dx + dy * dy + softening);
      force_x += push * dx;
      force_y += push * dy;
    }
    const auto pushed = [](double speed, double force, double wind) {
      return std::clamp(speed + force + drag * (wind - speed), -top_speed, top_speed);
    };
    each.speed_x = pushed(each.speed_x, force_x, wind_x);
    each.speed_y = pushed(each.speed_y, force_y, wind_y);
  }
}

/// Moves a position within its square, and gives 0, 1 or 2 for the square before, this, or the
/// next.
std::size_t drift(double& position, double speed) noexcept {
  position += speed;
  const double crossed = std::floor(position);
  position -= crossed;
  return static_cast<std::size_t>(crossed + 1);
}

void advance(cell_actor* self) {
  push_apart(self->state.own);
  std::array<std::array<std::vector<particle>, 3>, 3> bound_for;
  for (particle each : self->state.own) {
    const std::size_t along_x = drift(each.x, each.speed_x);
    const std::size_t along_y = drift(each.y, each.speed_y);
    bound_for[along_x][along_y].push_back(each);
  }
  self->state.own = std::move(bound_for[1][1]);

  const odeon::actor_array cells = self->array();
  const odeon::array_index at = self->index();
  const auto beside = [side = cells.shape().x](std::int64_t own, std::size_t way) {
    return (own + side + static_cast<std::int64_t>(way) - 1) % side;
  };
  for (std::size_t x = 0; x < 3; ++x)
    for (std::size_t y = 0; y < 3; ++y)
      if (x != 1 || y != 1)
        cells.send(self, {beside(at.x, x), beside(at.y, y)}, std::move(bound_for[x][y]));
}

void count_message(cell_state& state) {
  if (++state.messages <= neighbours) return;
  state.messages = 0;
  state.own.insert(state.own.end(), state.arrived.begin(), state.arrived.end());
  state.arrived.clear();
  std::ranges::sort(state.own, {}, &particle::id);
  std::exchange(state.stepped, {}).deliver(caf::ok_atom_v);
}

summary summarise(const cell_actor* self) {
  const auto number = static_cast<std::uint64_t>(self->array().shape().number_of(self->index()));
  summary sum{.count = self->state.own.size()};
  for (const particle& each : self->state.own) {
    std::uint64_t hash = scramble(scramble(each.id) ^ number);
    for (const double value : {each.x, each.y, each.speed_x, each.speed_y})
      hash = scramble(hash ^ std::bit_cast<std::uint64_t>(value));
    sum.checksum += hash;
  }
  return sum;
}

}  // namespace

caf::behavior cell(cell_actor* self, const first_ids& ids) {
  if (self->is_new()) {
    const auto number = static_cast<std::size_t>(self->array().shape().number_of(self->index()));
    for (std::uint64_t id = (*ids)[number]; id < (*ids)[number + 1]; ++id)
      self->state.own.push_back({id, fraction(2 * id), fraction(2 * id + 1), wind_x, wind_y});
  }
  return {[self](advance_atom) {
            self->state.stepped = self->make_response_promise();
            advance(self);
            count_message(self->state);
            return caf::delegated<caf::ok_atom>{};
          },
          [self](const std::vector<particle>& parcel) {
            self->state.arrived.insert(self->state.arrived.end(), parcel.begin(), parcel.end());
            count_message(self->state);
          },
          [self](caf::get_atom) { return summarise(self); }};
}

}  // namespace particles
