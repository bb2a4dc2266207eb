#include "select/convert.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>
#include <utility>

#include "odeon/fabric/detail/base/copy_memory.hpp"

namespace odeon::io::detail {
namespace {

/// In the order of `element`.
using element_types =
    std::tuple<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
               std::int64_t, std::uint64_t, float, double>;
constexpr std::size_t type_count = std::tuple_size_v<element_types>;

template <class To, class From>
To nearest(From value) noexcept {
  using range = std::numeric_limits<To>;
  if constexpr (std::integral<To> && std::integral<From>) {
    if (std::cmp_less(value, range::min())) return range::min();
    if (std::cmp_greater(value, range::max())) return range::max();
  } else if constexpr (std::integral<To>) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(range::min())) return range::min();
    if (value >= static_cast<From>(range::max())) return range::max();
  }
  return static_cast<To>(value);
}

template <class From, class To>
void convert(const std::byte* from, bool swaps_from, std::byte* to, bool swaps_to,
             std::uint64_t count) noexcept {
  for (; count > 0; --count, from += sizeof(From), to += sizeof(To)) {
    std::array<std::byte, sizeof(From)> in;
    std::memcpy(in.data(), from, sizeof in);
    if (swaps_from) std::ranges::reverse(in);
    auto out =
        std::bit_cast<std::array<std::byte, sizeof(To)>>(nearest<To>(std::bit_cast<From>(in)));
    if (swaps_to) std::ranges::reverse(out);
    std::memcpy(to, out.data(), sizeof out);
  }
}

template <std::size_t... Pair>
constexpr auto all_converters(std::index_sequence<Pair...>) {
  return std::array{&convert<std::tuple_element_t<Pair / type_count, element_types>,
                             std::tuple_element_t<Pair % type_count, element_types>>...};
}

constexpr auto converters = all_converters(std::make_index_sequence<type_count * type_count>{});

}  // namespace

std::string_view name_of(element type) noexcept {
  constexpr std::array<std::string_view, type_count> names{"int8",    "uint8",  "int16", "uint16",
                                                           "int32",   "uint32", "int64", "uint64",
                                                           "float32", "float64"};
  return names[static_cast<std::size_t>(type)];
}

void copy_runs(const runs_at<const std::byte>& from, const runs_at<std::byte>& to,
               std::uint64_t length, std::uint64_t count) noexcept {
  if (count > 1 && from.stride == length && to.stride == length) length *= std::exchange(count, 1);
  const std::uint64_t from_step = from.stride * size_of(from.format.type);
  const std::uint64_t to_step = to.stride * size_of(to.format.type);
  const auto for_each_run = [&](auto copy) {
    for (std::uint64_t run = 0; run < count; ++run)
      copy(from.first + run * from_step, to.first + run * to_step);
  };
  const std::uint64_t size = length * size_of(to.format.type);
  if (from.format != to.format) {
    const auto each = converters[static_cast<std::size_t>(from.format.type) * type_count +
                                 static_cast<std::size_t>(to.format.type)];
    for_each_run([&](auto* in, auto* out) {
      each(in, from.format.is_swapped, out, to.format.is_swapped, length);
    });
  } else if (size == 8) {
    for_each_run([](auto* in, auto* out) { std::memcpy(out, in, 8); });
  } else if (size == 4) {
    for_each_run([](auto* in, auto* out) { std::memcpy(out, in, 4); });
  } else {
    for_each_run([size](auto* in, auto* out) { odeon::detail::copy_memory(out, in, size); });
  }
}

void fill_with(std::span<std::byte> bytes, std::string_view value) noexcept {
  if (bytes.empty()) return;
  std::memcpy(bytes.data(), value.data(), value.size());
  for (std::size_t done = value.size(); done < bytes.size(); done *= 2)
    std::memcpy(bytes.data() + done, bytes.data(), std::min(done, bytes.size() - done));
}

}  // namespace odeon::io::detail
