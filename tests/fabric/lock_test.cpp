#include <atomic>
#include <boost/test/unit_test.hpp>
#include <future>
#include <mutex>
#include <thread>

#include "odeon/fabric/detail/base/biased_lock.hpp"

namespace odeon::fabric::test {
namespace {

using odeon::detail::biased_lock;

void take_times(biased_lock& lock, int times) {
  for (; times > 0; --times) const std::lock_guard guard{lock};
}

bool is_free_elsewhere(biased_lock& lock) {
  return std::async(std::launch::async,
                    [&] { return std::unique_lock{lock, std::try_to_lock}.owns_lock(); })
      .get();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(biased_locks)

BOOST_AUTO_TEST_CASE(a_held_one_is_refused_before_and_after_the_favour_begins) {
  for (const int more : {-2, -1, 0, 1}) {
    BOOST_TEST_INFO_SCOPE(more);
    biased_lock lock;
    take_times(lock, biased_lock::streak_for_favour + more);
    BOOST_TEST_REQUIRE(lock.try_lock());
    BOOST_TEST(lock.locked());
    BOOST_TEST(!lock.try_lock());
    BOOST_TEST(!is_free_elsewhere(lock));
    lock.unlock();
    BOOST_TEST(!lock.locked());
    BOOST_TEST(is_free_elsewhere(lock));
  }
}

BOOST_AUTO_TEST_CASE(another_thread_may_unlock_for_the_favourite) {
  biased_lock lock;
  take_times(lock, biased_lock::streak_for_favour);
  lock.lock();
  std::jthread{[&] { lock.unlock(); }}.join();
  BOOST_TEST(is_free_elsewhere(lock));
  BOOST_TEST(lock.try_lock());
}

BOOST_AUTO_TEST_CASE(a_visitor_never_overlaps_with_the_favourite) {
  constexpr long visits = 3000;
  biased_lock lock;
  long guarded = 0;
  std::atomic<long> own_turns{0};
  std::atomic<bool> is_over{false};
  std::jthread visitor{[&] {
    for (long visit = 0; visit < visits; ++visit) {
      // Long enough for the favour to be earned again.
      const long due = own_turns.load() + biased_lock::streak_for_favour + visit % 64;
      while (own_turns.load() < due) std::this_thread::yield();
      const std::lock_guard guard{lock};
      const long before = guarded;
      odeon::detail::cpu_relax();
      guarded = before + 1;
    }
    is_over.store(true);
  }};
  long turns = 0;
  while (!is_over.load()) {
    const std::lock_guard guard{lock};
    ++guarded;
    // Rarely, and with no fence, which would hide a missing one.
    if (++turns % 256 == 0) own_turns.store(turns, std::memory_order_relaxed);
  }
  visitor.join();
  BOOST_TEST(guarded == turns + visits);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
