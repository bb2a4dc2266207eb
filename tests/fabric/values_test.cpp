#include <random>
#include <set>
#include <thread>

#include "fabric/testbed.hpp"
#include "odeon/fabric/detail/base/copy_memory.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon::fabric::test {

BOOST_AUTO_TEST_SUITE(values)

BOOST_AUTO_TEST_CASE(a_copy_is_exact_at_any_distance_within_a_page) {
  std::vector<std::uint8_t> memory(std::size_t{16} << 10);
  for (const std::size_t size : {2048U, 2049U, 4096U, 7001U}) {
    for (std::size_t shift = 0; shift <= 33; ++shift) {
      for (std::size_t at = 0; at < memory.size(); ++at)
        memory[at] = static_cast<std::uint8_t>(at % 251);
      std::vector<std::uint8_t> wanted = memory;
      std::copy_n(memory.begin(), size, &wanted[8192 + shift]);
      odeon::detail::copy_memory(&memory[8192 + shift], memory.data(), size);
      BOOST_TEST((memory == wanted), size << " bytes at " << shift);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_buffer_keeps_its_contents_as_it_grows) {
  buffer_pool pool;
  std::vector<buffer> buffers(2);
  buffers[1] = pool.take(0);
  for (buffer& growing : buffers) {
    growing.resize(100);
    std::ranges::copy(pattern(100), growing.data());
    for (const std::size_t size : {std::size_t{129}, 70 * kib, 2 * mib, 2 * mib + 1, 9 * mib}) {
      growing.resize(size);
      growing.data()[size - 1] = std::byte{1};
      BOOST_TEST((growing.size() == size && growing.capacity() >= size));
      BOOST_TEST(is_pattern(growing.view().first(100), 100));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_pool_reuses_its_buffers) {
  buffer_pool pool;
  const void* const first = pool.take(1000).data();
  const buffer second = pool.take(900);
  BOOST_TEST(second.data() == first);
  BOOST_TEST(static_cast<const void*>(pool.take(900).data()) != first);
}

BOOST_AUTO_TEST_CASE(a_buffer_outlives_its_pool_on_another_thread) {
  buffer kept = buffer_pool{}.copy(pattern(500));
  bool is_intact = false;
  std::thread{[&is_intact, moved = std::move(kept)]() mutable {
    moved.resize(5000);
    is_intact = is_pattern(moved.view().first(500), 500);
  }}.join();
  BOOST_TEST(is_intact);
}

BOOST_AUTO_TEST_CASE(a_queue_keeps_its_order_while_it_never_runs_empty) {
  std::mt19937_64 random{draw_seed()};
  completion_queue queue;
  tag pushed = 0;
  tag popped = 0;
  for (int step = 0; step < 20'000; ++step) {
    if (queue.size() < 2 || random() % 2 == 0) {
      queue.emplace(event::message, 0, pushed++, 0, nullptr);
    } else {
      BOOST_TEST_REQUIRE(queue.pop()->tag == popped++);
    }
  }
  BOOST_TEST(queue.size() == pushed - popped);
  while (const auto entry = queue.pop()) BOOST_TEST_REQUIRE(entry->tag == popped++);
  BOOST_TEST((queue.empty() && popped == pushed));
}

BOOST_AUTO_TEST_CASE(a_result_gives_its_value_or_throws_its_error) {
  result<std::unique_ptr<int>> good{std::make_unique<int>(3)};
  BOOST_TEST(static_cast<bool>(good));
  const std::unique_ptr<int> taken = std::move(good).value();
  BOOST_TEST(*taken == 3);

  const auto is_ours = [](const error& thrown) {
    return thrown.code() == errc::refused && std::string_view{thrown.what()} == "no";
  };
  const result<std::string> bad{error{errc::refused, "no"}};
  BOOST_TEST((!bad && is_ours(bad.error())));
  BOOST_CHECK_EXCEPTION(bad.value(), error, is_ours);
  BOOST_CHECK_EXCEPTION(*bad, error, is_ours);
  BOOST_CHECK_EXCEPTION(static_cast<void>(bad->size()), error, is_ours);

  BOOST_CHECK_NO_THROW(result<>{}.value());
  BOOST_CHECK_EXCEPTION(result<>{bad.error()}.value(), error, is_ours);
}

BOOST_AUTO_TEST_CASE(each_error_code_has_its_own_name) {
  std::set<std::string_view> names{to_string(errc{})};
  for (auto code = std::uint8_t{1}; code <= static_cast<std::uint8_t>(errc::already_exists); ++code)
    BOOST_TEST(names.insert(to_string(static_cast<errc>(code))).second);
}

BOOST_AUTO_TEST_CASE(any_bytes_can_be_put_in_quotes) {
  BOOST_TEST(in_quotes("") == R"("")");
  BOOST_TEST(in_quotes("café") == R"("café")");
  BOOST_TEST(in_quotes("\"\\\n\x1b") == R"("\"\\\n\x1b")");
  BOOST_TEST(in_quotes("a\xe2\x82") == R"("a\xe2\x82")");
}

BOOST_AUTO_TEST_CASE(a_virtual_clock_never_goes_back) {
  virtual_clock time;
  const time_point later = time.now() + std::chrono::seconds{1};
  time.advance_to(later);
  time.advance_to(later - duration{1});
  BOOST_TEST((time.now() == later));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
