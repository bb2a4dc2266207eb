#include "fabric/memory_bed.hpp"

#include <cstring>

namespace odeon::fabric::test {

target::target(two_ends& ends, backing kind, std::size_t size) : ends_{ends} {
  if (kind == backing::shared) {
    region_ = ends.b.register_memory(shared_pages::create(size).value()).value();
  } else {
    buffer_.resize(size);
    region_ = ends.b.register_memory(buffer_).value();
  }
  memory = region_->memory();
  key = region_->key();
  get(0, std::min<std::size_t>(size, 1)).value();
}

result<> target::put(std::uint64_t offset, const std::byte* local, const shape& moved) {
  return await(ends_.a.put(ends_.to_b, key, offset, local, moved, done_, this), event::put);
}

result<> target::get(std::uint64_t offset, std::byte* local, const shape& moved) {
  return await(ends_.a.get(ends_.to_b, key, offset, local, moved, done_, this), event::got);
}

result<std::vector<std::byte>> target::get(std::uint64_t offset, std::size_t size) {
  std::vector<std::byte> local(size);
  if (const result<> got = get(offset, local.data(), {size}); !got) return got.error();
  return local;
}

result<std::uint64_t> target::update(std::uint64_t offset, const atomic_step& step) {
  std::uint64_t before = 0;
  const result<> updated =
      await(ends_.a.update(ends_.to_b, key, offset, step, before, done_, this), event::updated);
  if (!updated) return updated.error();
  return before;
}

result<> target::await(const result<>& started, event kind) {
  BOOST_TEST_REQUIRE(done_.empty(), "a completion came twice, or outside of progress");
  if (!started) return started;
  const completion ended = ends_.next(done_);
  BOOST_TEST_REQUIRE((ended.kind == kind && ended.peer == ends_.to_b && ended.context == this));
  return ended.status;
}

shape random_shape(std::mt19937_64& random, std::size_t room) {
  constexpr std::array<std::uint64_t, 8> runs{1, 4, 8, 16, 100, 4096, 9000, 70000};
  const auto gap = [&] { return random() % 3 == 0 ? 0 : random() % 50; };
  for (;;) {
    shape made{runs.at(random() % runs.size()), random() % 5};
    std::uint64_t local = made.run;
    std::uint64_t remote = made.run;
    for (shape::axis& axis : std::span{made.axes}.first(made.axis_count)) {
      axis = {1 + random() % (random() % 2 == 0 ? 4 : 80), local + gap(), remote + gap()};
      local = axis.count * axis.local_stride;
      remote = axis.count * axis.remote_stride;
    }
    // So that an inner axis sometimes has the longer stride.
    std::shuffle(made.axes.begin(), made.axes.begin() + made.axis_count, random);
    if (local <= room && remote <= room) return made;
  }
}

void model_put(const shape& moved, const std::byte* local, std::byte* remote) {
  if (moved.axis_count == 0) {
    std::memcpy(remote, local, moved.run);
    return;
  }
  shape inner = moved;
  const shape::axis outer = moved.axes.at(--inner.axis_count);
  for (std::uint64_t i = 0; i < outer.count; ++i)
    model_put(inner, local + i * outer.local_stride, remote + i * outer.remote_stride);
}

shape mirrored(shape moved) {
  for (shape::axis& axis : moved.axes) std::swap(axis.local_stride, axis.remote_stride);
  return moved;
}

bool same(bytes left, bytes right) {
  return left.size() == right.size() &&
         (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
}

}  // namespace odeon::fabric::test
