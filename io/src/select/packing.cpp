#include "select/packing.hpp"

#include <cstring>
#include <exception>

#include "odeon/actors/detail/codec/wire.hpp"

namespace odeon::io::detail {
namespace {

/// As a buffer, in memory that cannot grow.
class fixed_buffer {
 public:
  struct overflow : std::exception {};

  explicit fixed_buffer(std::span<std::byte> room) noexcept : room_{room} {}

  [[nodiscard]] std::byte* data() const noexcept { return room_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  void resize(std::size_t size) {
    if (size > room_.size()) throw overflow{};
    size_ = size;
  }

 private:
  std::span<std::byte> room_;
  std::size_t size_ = 0;
};

template <class Buffer>
std::uint64_t pack_into(const fragmented_requests& requests, const fragment& part,
                        const encoding& stored, bool with_elements, Buffer& out) {
  const std::uint64_t base = requests.grid().window(part.window).begin;
  const auto narrow = [](std::uint64_t number) { return static_cast<std::uint32_t>(number); };
  const auto append = [&](std::size_t size) {
    out.resize(out.size() + size);
    return out.size() - size;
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
  return stripes;
}

}  // namespace

std::uint64_t pack(const fragmented_requests& requests, const fragment& part,
                   const encoding& stored, bool with_elements, fabric::buffer& out) {
  return pack_into(requests, part, stored, with_elements, out);
}

std::optional<packed_size> try_pack(const fragmented_requests& requests, const fragment& part,
                                    const encoding& stored, std::span<std::byte> room) {
  try {
    fixed_buffer out{room};
    const std::uint64_t stripes = pack_into(requests, part, stored, true, out);
    return packed_size{out.size(), stripes};
  } catch (const fixed_buffer::overflow&) {
    return std::nullopt;
  }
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
