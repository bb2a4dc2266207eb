// Global memory, as 64-bit integers.

#include <array>
#include <bit>

#include "rank/agent.hpp"

namespace odeon::scenario {
namespace {

using words = global_ptr<std::int64_t>;
/// As a script keeps one.
using pointer_bits = std::array<std::int64_t, sizeof(words) / sizeof(std::int64_t)>;

words place_in(const value& command) {
  return std::bit_cast<words>(command.at("memory").get<pointer_bits>()) +
         command.at("offset").get<std::int64_t>();
}

task<value> allocate(agent& self, const value& command) {
  co_return only(std::bit_cast<pointer_bits>(
      self.rt.allocate<std::int64_t>(command.at("count").get<std::size_t>())));
}

task<value> put(agent& self, const value& command) {
  const auto numbers = command.at("numbers").get<std::vector<std::int64_t>>();
  const words place = place_in(command);
  co_await self.rt.put(std::span{numbers}, place);
  co_return nothing();
}

task<value> get(agent& self, const value& command) {
  std::vector<std::int64_t> numbers(command.at("count").get<std::size_t>());
  const words place = place_in(command);
  co_await self.rt.get(place, std::span{numbers});
  co_return only(numbers);
}

task<value> fetch_add(agent& self, const value& command) {
  const std::int64_t amount = command.at("amount");
  const words place = place_in(command);
  const std::int64_t before = co_await self.rt.atomic(place).fetch_add(amount);
  co_return only(before);
}

}  // namespace

agent::verb_table memory_verbs() {
  return {{"allocate", allocate}, {"put", put}, {"get", get}, {"fetch_add", fetch_add}};
}

}  // namespace odeon::scenario
