// Prints the fewest allocations that a round of each small operation has needed, on both ranks
// together. Its runtime is embedded, so that no watch for a deadlock adds its own.

#include <fmt/format.h>

#include <cstdlib>
#include <limits>
#include <odeon/odeon.hpp>

namespace {

// NOLINTNEXTLINE(*-avoid-non-const-global-variables)
constinit thread_local long allocations = 0;

}  // namespace

#if !defined(SANITIZED)
// glibc lets a program replace these, and `new` calls them too.
// NOLINTBEGIN(readability-*)
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  ++allocations;
  return __libc_calloc(count, size);
}

void* realloc(void* memory, std::size_t size) noexcept {
  ++allocations;
  return __libc_realloc(memory, size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
}
// NOLINTEND(readability-*)
#endif

namespace {

constexpr int in_a_round = 2000;

/// Pools grow until they have seen their busiest moment, which may come in any round.
template <class Operation>
odeon::task<> measure(odeon::runtime& rt, const char* name, long wanted, Operation operation) {
  const auto read = [] { return allocations; };
  long fewest = std::numeric_limits<long>::max();
  for (int round = 0; round < 50 && fewest > wanted; ++round) {
    const long theirs = co_await rt.rpc(1, read);
    const long ours = allocations;
    for (int count = 0; count < in_a_round; ++count) co_await operation();
    const long theirs_now = co_await rt.rpc(1, read);
    fewest = std::min(fewest, theirs_now - theirs + allocations - ours);
  }
  fmt::print("{} {}\n", name, fewest);
}

odeon::task<> measure_all(odeon::runtime& rt) {
  const auto word = co_await rt.world().broadcast(rt.allocate<long>(1), 1);
  if (rt.rank() == 0) {
    co_await measure(rt, "rpc", 0, [&] { return rt.rpc(1, [](long n) { return n + 1; }, 1L); });
    co_await measure(rt, "post", 0, [&] { return rt.post(1, [](long) {}, 1L); });
    co_await measure(rt, "put", 0, [&] { return rt.put(1L, word); });
    co_await measure(rt, "callback", 0, [&] { return rt.master().call([] { return 1; }); });
    // It shows that the count works, and reaches the other rank.
    co_await measure(rt, "text", in_a_round, [&] {
      return rt.rpc(
          1, [](const std::string& text) { return text.size(); },
          std::string_view{"too long to fit in the string itself"});
    });
  }
  co_await rt.world().barrier();
}

}  // namespace

int main() {
  odeon::runtime rt{*odeon::config::from_environment()};
  odeon::start(measure_all(rt)).wait();
}
