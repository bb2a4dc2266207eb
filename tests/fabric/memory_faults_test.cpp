#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "fabric/memory_bed.hpp"
#include "memory/key.hpp"

namespace odeon::fabric::test {
namespace {

/// While it lives, the process has that `ulimit -l`. It binds only without CAP_IPC_LOCK, which must
/// be dropped before we start: the kernel refuses a NIC to a process whose credentials change.
class locked_memory_limit {
 public:
  explicit locked_memory_limit(rlim_t size) {
    BOOST_TEST_REQUIRE(::getrlimit(RLIMIT_MEMLOCK, &before_) == 0);
    const rlimit lower{std::min(size, before_.rlim_max), before_.rlim_max};
    BOOST_TEST_REQUIRE(::setrlimit(RLIMIT_MEMLOCK, &lower) == 0);
  }
  locked_memory_limit(const locked_memory_limit&) = delete;
  locked_memory_limit& operator=(const locked_memory_limit&) = delete;
  ~locked_memory_limit() { ::setrlimit(RLIMIT_MEMLOCK, &before_); }

 private:
  rlimit before_{};
};

/// Fresh pages, always at one address.
class reused_pages {
 public:
  static constexpr std::size_t size = 256 * kib;

  reused_pages() { renew(); }
  reused_pages(const reused_pages&) = delete;
  reused_pages& operator=(const reused_pages&) = delete;
  ~reused_pages() { ::munmap(start_, size); }

  std::span<std::byte> renew() {
    start_ = ::mmap(start_, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | (start_ != nullptr ? MAP_FIXED : 0), -1, 0);
    BOOST_TEST_REQUIRE(start_ != MAP_FAILED);
    return {static_cast<std::byte*>(start_), size};
  }

 private:
  void* start_ = nullptr;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(memory_faults)

ODEON_CONTRACT(a_reused_address_never_means_stale_pages) {
  constexpr std::size_t size = reused_pages::size;
  reused_pages here;
  reused_pages there;
  target at{ends, backing::own_buffer, 8};
  for (std::uint64_t round = 0; round < 6; ++round) {
    const std::span<std::byte> local = here.renew();
    const region remote = ends.b.register_memory(there.renew()).value();
    std::optional<region> registered;
    if (round % 3 != 2) registered = ends.a.register_memory(local).value();
    at.key = remote.key();
    BOOST_TEST(same(at.get(0, size).value(), std::vector<std::byte>(size)));

    std::memcpy(local.data(), pattern(size, round).data(), size);
    at.put(0, local).value();
    BOOST_TEST(is_pattern(remote.memory(), size, round));
    std::memset(local.data(), 0, size);
    at.get(0, local.data(), {size}).value();
    BOOST_TEST(is_pattern(local, size, round));
  }
}

ODEON_CONTRACT(regions_work_when_registration_has_run_out) {
  // The provider gets its own buffers at both ends first.
  ends.a.post(ends.to_b, 7, pattern(kib)).value();
  ends.b.post(ends.to_a, 7, pattern(kib)).value();
  ends.fence();
  ends.drive_until([&] { return ends.b.is_flushed(); });
  auto local = pattern(mib);
  const locked_memory_limit limit{64 * kib};
  const region source = ends.a.register_memory(local).value();
  for (const backing kind : backings) {
    target at{ends, kind, mib};
    if (has_card({}) && ends.transport() == ofi_under_test())
      BOOST_TEST(key_route::of(at.key).is_on_nic == 0U);
    at.put(0, local).value();
    BOOST_TEST((is_pattern(at.memory, mib) && is_pattern(at.get(0, mib).value(), mib)));
  }
}

BOOST_AUTO_TEST_CASE(too_little_locked_memory_is_named_on_verbs,
                     *boost::unit_test::precondition(has_card)) {
  testbed bed{ofi_under_test()};
  // The second is Debian's default.
  for (const std::size_t size : {64 * kib, 8 * mib, 32 * mib}) {
    const locked_memory_limit limit{size};
    BOOST_TEST(failed_with(endpoint::open(bed.options()), errc::unavailable, "ulimit -l"), size);
  }
  // What the error asks for is enough.
  const locked_memory_limit limit{64 * mib};
  bed.open();
}

BOOST_AUTO_TEST_CASE(a_provider_without_its_buffers_names_the_limit_on_verbs,
                     *boost::unit_test::precondition(has_card)) {
  two_ends ends{ofi_under_test()};
  ends.fence();
  ends.b.subscribe(7, ends.inbox);
  const auto message = pattern(kib);
  const locked_memory_limit limit{64 * kib};
  ends.a.send(ends.to_b, 7, message, ends.sent).value();
  BOOST_TEST(failed_with(ends.next(ends.sent).status, errc::unavailable, "ulimit -l"));
  BOOST_TEST(ends.next(ends.inbox).kind == event::peer_lost);
}

BOOST_AUTO_TEST_CASE(regions_leave_locked_memory_for_messages_on_verbs,
                     *boost::unit_test::precondition(has_card)) {
  two_ends ends{ofi_under_test()};
  // Both ends share this process's limit, and `b` leaves room for itself alone. So `a` gets the
  // provider's buffers first, by a message to another.
  endpoint& third = ends.open();
  completion_queue& heard = ends.new_queue();
  third.subscribe(7, heard);
  ends.a.post(ends.a.add_peer(third.address()).value(), 7, pattern(kib)).value();
  ends.next(heard).status.value();
  ends.close(third);

  const locked_memory_limit limit{128 * mib};
  std::vector<std::byte> memory(4 * mib);
  std::vector<region> regions;
  do {
    regions.push_back(ends.b.register_memory(memory).value());
    BOOST_TEST_REQUIRE(regions.size() < 32U);
  } while (key_route::of(regions.back().key()).is_on_nic != 0);
  BOOST_TEST(regions.size() > 1U);

  // Only now does the provider connect.
  target at{ends, backing::shared, 4 * mib};
  at.put(0, pattern(4 * mib)).value();
  BOOST_TEST((is_pattern(at.memory, 4 * mib) && is_pattern(at.get(0, 4 * mib).value(), 4 * mib)));
}

ODEON_CONTRACT(a_fork_during_traffic_does_no_harm) {
  constexpr std::size_t size = 2 * mib;
  std::vector<std::byte> local(size);
  const region source = ends.a.register_memory(local).value();
  for (const backing kind : backings) {
    target at{ends, kind, size};
    std::optional<region> pages = ends.b.register_memory(shared_pages::create(8).value()).value();
    pages->memory()[0] = std::byte{1};
    ends.a.put(ends.to_b, at.key, 0, local.data(), {size}, ends.sent, nullptr).value();
    std::array<int, 2> hold{};
    BOOST_TEST_REQUIRE(::pipe(hold.data()) == 0);
    const pid_t child = ::fork();
    if (child == 0) {
      // It has a copy of the registered memory, and shares every other page until we write to it.
      ::close(hold[1]);
      std::byte end{};
      pages.reset();
      ::_exit(local[size / 2] == end && ::read(hold[0], &end, 1) == 0 ? 0 : 1);
    }
    ends.next(ends.sent).status.value();
    std::memcpy(local.data(), pattern(size, 1).data(), size);
    at.put(0, local).value();
    BOOST_TEST(is_pattern(at.memory, size, 1));

    for (const int end : hold) ::close(end);
    int status = -1;
    ::waitpid(child, &status, 0);
    BOOST_TEST(status == 0);
    std::memset(local.data(), 0, size);
    at.get(0, local.data(), {size}).value();
    BOOST_TEST(is_pattern(local, size, 1));
    std::memset(local.data(), 0, size);
    at.key = pages->key();
    BOOST_TEST((at.get(0, 1).value().front() == std::byte{1}));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
