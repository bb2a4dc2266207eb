#include "select/packing.hpp"

#include <cstring>
#include <utility>

#include "odeon/actors/detail/wire.hpp"

namespace odeon::io::detail {

std::uint64_t pack(const portioned_requests& requests, const portion& part, const encoding& stored,
                   bool with_elements, fabric::buffer& out) {
  const std::size_t before = out.size();
  const std::size_t most = part.cost(with_elements ? size_of(stored.type) : 0);
  out.resize(before + most);
  const packed_size made = pack(requests, part, stored, with_elements, {out.data() + before, most});
  out.resize(before + made.bytes);
  return made.stripes;
}

packed_size pack(const portioned_requests& requests, const portion& part, const encoding& stored,
                 bool with_elements, std::span<std::byte> out) {
  const std::uint64_t base = requests.grid().window(part.window).begin;
  const auto narrow = [](std::uint64_t number) { return static_cast<std::uint32_t>(number); };
  std::size_t used = 0;
  const auto append = [&](std::size_t size) {
    odeon::detail::check(size <= out.size() - used, "a portion is no larger than its cost");
    return std::exchange(used, used + size);
  };
  std::uint64_t stripes = 0;
  packed_stripe last{};
  std::size_t last_at = 0;
  requests.walk(part, [&](const request& owner, const stripe& runs) {
    const bool is_one_run = runs.count == 1 || runs.stride == runs.length;
    packed_stripe next{narrow(runs.offset - base), narrow(runs.length), narrow(runs.count),
                       narrow(runs.stride)};
    if (is_one_run) next = {next.offset, next.length * next.count, 1, next.length * next.count};
    if (is_one_run && last.count == 1 && last.offset + last.length == next.offset) {
      last.stride = last.length += next.length;
    } else {
      last = next;
      last_at = append(sizeof last);
      ++stripes;
    }
    std::memcpy(out.data() + last_at, &last, sizeof last);
    if (!with_elements) return;
    const std::size_t at = append(runs.count * runs.length * size_of(stored.type));
    copy_runs(as_source(in_memory(owner, runs)), {out.data() + at, stored, runs.length},
              runs.length, runs.count);
  });
  return {used, stripes};
}

void unpack(fabric::bytes message, std::uint64_t base, const interval& allowed,
            std::size_t element_size,
            const std::function<void(const stripe&, const std::byte*)>& visit) {
  using odeon::detail::reader;
  for (reader in{message}; in.remaining() != 0;) {
    packed_stripe packed{};
    in.read(&packed, sizeof packed);
    if (packed.length == 0 || packed.count == 0 || packed.stride < packed.length)
      reader::reject("a stripe is empty or overlaps itself");
    const stripe runs{base + packed.offset, 0, packed.length, packed.count, packed.stride};
    if (runs.offset < allowed.begin || runs.offset >= allowed.end ||
        runs.end() - runs.offset > allowed.end - runs.offset)
      reader::reject("a stripe leaves its window");
    visit(runs, in.take(runs.count * runs.length * element_size).data());
  }
}

}  // namespace odeon::io::detail
