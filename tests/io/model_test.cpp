// What files and blobs promise when nothing fails.

#include <caf/event_based_actor.hpp>

#include "io/one_file.hpp"
#include "io/watched_storage.hpp"
#include "move/aggregator_choice.hpp"

namespace odeon::test {
namespace {

using blob = io::blob<double>;
using values = std::vector<double>;

/// Rank r has every `rt.size()`th record of 16 elements, and each element is its own index.
void write_interleaved(const runtime& rt, const blob& u, int records) {
  for (int record = rt.rank(); record < records; record += rt.size())
    u.write({record * 16}, {16}, std::span<const double>{counting(16, record * 16)});
}

future<std::uint64_t> total(runtime& rt, std::uint64_t own) {
  return rt.world().allreduce(own, std::plus<>{});
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(io_model, one_file)

BOOST_AUTO_TEST_CASE(small_writes_reach_the_disk_as_one_and_an_aggregator_ships_nothing) {
  with_blob(4, {16'000}, [](runtime& rt, io::file file, blob u) -> task<> {
    write_interleaved(rt, u, 1000);
    co_await file.flush();
    const io::file_statistics done = file.statistics();
    BOOST_TEST(done.disk_writes == (rt.rank() == 0 ? 1U : 0U));
    BOOST_TEST(done.bytes_shipped == (rt.rank() == 0 ? 0U : 32'000U));
  });
  check_u({16'000}, counting(16'000));
}

BOOST_AUTO_TEST_CASE(one_rank_ships_nothing) {
  with_blob(1, {16'000}, [](runtime& rt, io::file file, blob u) -> task<> {
    write_interleaved(rt, u, 1000);
    co_await file.flush();
    BOOST_TEST(file.statistics().bytes_shipped == 0U);
  });
  check_u({16'000}, counting(16'000));
}

BOOST_AUTO_TEST_CASE(adjacent_writes_are_merged_and_some_ranks_write_nothing) {
  with_blob(3, {100}, [](runtime& rt, io::file file, blob u) -> task<> {
    for (int at = 0; at < 100 && rt.rank() == 1; ++at) u.write({at}, {1}, counting(1, at));
    co_await file.flush();
    BOOST_TEST(file.statistics().pieces_shipped == (rt.rank() == 1 ? 1U : 0U));
    co_await file.synchronize();
    co_await file.flush();
  });
  check_u({100}, counting(100));
}

BOOST_AUTO_TEST_CASE(large_contiguous_data_is_written_directly) {
  constexpr std::size_t each = 1 << 20;
  with_blob(2, {2, each}, [&](runtime& rt, io::file file, blob u) -> task<> {
    const values own = counting(each, rt.rank() * double{each});
    u.write({rt.rank(), 0}, {1, each}, borrow(own));
    co_await file.flush();
    BOOST_TEST(file.statistics().bytes_shipped == 0U);
    BOOST_TEST(file.statistics().bytes_direct == each * sizeof(double));
  });
  check_u({2, each}, counting(2 * each));
}

BOOST_AUTO_TEST_CASE(a_write_that_is_the_same_everywhere_is_written_once) {
  const auto body = [](runtime& rt, io::file file, blob u) -> task<> {
    u.write_same({0}, {5000}, counting(5000));
    co_await file.flush();
    BOOST_TEST(file.statistics().bytes_shipped == 0U);
    const std::uint64_t written = co_await total(rt, file.statistics().bytes_written);
    BOOST_TEST(written == 40'000U);
  };
  with_blob(4, {5000}, body, {.aggregators = 4, .window = 4096});
  check_u({5000}, counting(5000));
}

BOOST_AUTO_TEST_CASE(writes_now_and_later_keep_the_programs_order) {
  with_blob(2, {5}, [](runtime& rt, io::file file, blob u) -> task<> {
    const bool writes = rt.rank() == 1;
    if (writes) u.write({0}, {5}, values(5, 1));
    co_await file.synchronize();
    if (!writes) co_return;
    const values twos(4, 2);
    co_await u.write_now({1}, {4}, twos);
    u.write({2}, {3}, values(3, 3));
    const values fours(2, 4);
    co_await u.write_now({3}, {2}, fours);
    u.write({4}, {1}, values(1, 5));
    values seen(5);
    co_await u.read_now({0}, {5}, seen);
    BOOST_TEST((seen == values{1, 2, 2, 4, 4}));
  });
  check_u({5}, {1, 2, 3, 4, 5});
}

BOOST_AUTO_TEST_CASE(a_write_that_is_overtaken_loses_only_what_overlaps) {
  for (const int others : {0, 100}) {
    const auto body = [&](runtime& rt, io::file, blob u) -> task<> {
      for (int left = others; left >= 0 && rt.rank() == 1; --left) u.write({0}, {2}, values{1, 1});
      u.write_same({1}, {3}, values(3, 5));
      if (rt.rank() == 0) u.write({3}, {2}, values{9, 9});
      if (rt.rank() == 0) co_await u.write_now({4}, {2}, counting(2, 2));
      co_await rt.world().barrier();
      if (rt.rank() == 1) co_await u.write_now({5}, {1}, counting(1, 7));
    };
    with_blob(2, {6}, body, {.overwrite = true});
    check_u({6}, {1, 5, 5, 9, 2, 7});
  }
}

BOOST_AUTO_TEST_CASE(a_replaced_attribute_gives_no_room_to_elements) {
  with_file(1, [](runtime&, io::file file) -> task<> {
    for (const std::size_t size : {9000U, 9000U, 18'500U}) {
      co_await file.flush();
      co_await file.set_attribute("/", "a", counting(size));
    }
    const blob u = co_await file.create_blob<double>("/u", {1000});
    u.write({0}, {500}, values(500, 5));
  });
  values expected(500, 5);
  expected.resize(1000);
  check_holds(path, {dataset_entry("/@a", {18'500}, counting(18'500)),
                     dataset_entry("/u", {1000}, expected)});
}

BOOST_AUTO_TEST_CASE(flushing_after_each_row_wastes_little_room) {
  with_file(1, [](runtime&, io::file file) -> task<> {
    const io::blob_options<double> packed{.extendible = true, .gzip = 1};
    const io::blob_options<double> plain{.extendible = true};
    const blob a = co_await file.create_blob<double>("/a", {0, 8}, packed);
    const blob b = co_await file.create_blob<double>("/b", {0, 8}, packed);
    const blob c = co_await file.create_blob<double>("/c", {0, 8}, plain);
    const std::array all{a, b, c};
    for (int row = 0; row < 300; ++row) {
      for (const blob& each : all) each.write({row, 0}, {1, 8}, counting(8, row * 8));
      co_await file.flush();
    }
  });
  check_holds(path, {dataset_entry("/a", {300, 8}, counting(2400)),
                     dataset_entry("/b", {300, 8}, counting(2400)),
                     dataset_entry("/c", {300, 8}, counting(2400))});
  BOOST_TEST(std::filesystem::file_size(path) < 200'000U);
}

BOOST_AUTO_TEST_CASE(a_chunk_larger_than_the_buffers_is_compressed_once) {
  const values all = counting(1 << 18);
  const auto body = [&](runtime& rt, io::file file) -> task<> {
    const io::blob_options<double> options{.chunk = {512, 256}, .gzip = 1};
    const blob u = co_await file.create_blob<double>("/u", {512, 512}, options);
    if (rt.rank() == 0) u.write({0, 0}, {512, 512}, borrow(all));
  };
  std::uint64_t written = 0;
  watched_storage disk{[&](const watched_storage::change& next) { written += next.data.size(); }};
  with_file(2, body, {.max_memory = 256 << 10, .storage = &disk});
  check_u({512, 512}, all);
  BOOST_TEST(written < all.size() * sizeof(double));
}

BOOST_AUTO_TEST_CASE(the_highest_rank_wins_and_holes_have_the_fill_value) {
  with_file(3, [](runtime& rt, io::file file) -> task<> {
    const io::blob_options<double> options{.fill = -1};
    const blob u = co_await file.create_blob<double>("/u", {7}, options);
    u.write_same({4}, {2}, values(2, 9));
    u.write({rt.rank()}, {3}, values(3, rt.rank()));
  });
  check_u({7}, {0, 1, 2, 2, 2, 9, -1});
}

BOOST_AUTO_TEST_CASE(sub_teams_have_their_own_regions_of_one_dataset) {
  with_blob(4, {2, 3}, [](runtime& rt, io::file, blob u) -> task<> {
    const int side = rt.rank() % 2;
    const team half = co_await rt.world().split(side, rt.rank());
    const blob own = u.region({side, 0}, {1, io::unlimited}, half);
    BOOST_TEST((own.shape() == io::extents{1, 3}));
    own.write({0, half.rank()}, {1, 1}, counting(1, rt.rank()));
    own.write_same({0, 2}, {1, 1}, counting(1, 10 + side));
  });
  check_u({2, 3}, {0, 2, 10, 1, 3, 11});
}

BOOST_AUTO_TEST_CASE(sub_teams_have_files_of_their_own) {
  simulate(5, [&](runtime& rt) -> task<> {
    const team half = co_await rt.world().split(rt.rank() % 2, -rt.rank());
    const std::string name = path + std::to_string(rt.rank() % 2);
    const io::file file = co_await io::file::create(half, name);
    const blob u = co_await file.create_blob<double>("/u", {half.size()});
    u.write({half.rank()}, {1}, counting(1, rt.rank()));
    co_await file.close();
  });
  check_holds(path + "0", {dataset_entry("/u", {3}, {4, 2, 0})});
  check_holds(path + "1", {dataset_entry("/u", {2}, {3, 1})});
}

BOOST_AUTO_TEST_CASE(synchronizing_one_dataset_leaves_the_others_waiting) {
  with_blob(2, {2}, [](runtime& rt, io::file file, blob u) -> task<> {
    const blob v = co_await file.create_blob<double>("/v", {2});
    const future<> first = u.write({rt.rank()}, {1}, values{1});
    const future<> second = v.write({rt.rank()}, {1}, values{2});
    co_await file.synchronize(u);
    co_await first;
    co_await rt.sleep(1s);
    BOOST_TEST(!second.is_ready());
    co_await file.flush();
    co_await second;
  });
  check_holds(path, {dataset_entry("/u", {2}, {1, 1}), dataset_entry("/v", {2}, {2, 2})});
}

BOOST_AUTO_TEST_CASE(a_dataset_is_forgotten_once_no_rank_refers_to_it) {
  constexpr int count = 300;
  words entries{dataset_entry("/kept", {2}, {0, 5})};
  for (int step = 0; step < count; ++step)
    entries.push_back(dataset_entry(fmt::format("/{}", step), {step == 0 ? 3 : 2},
                                    counting(step == 0 ? 3 : 2, step)));
  with_file(2, [&](runtime& rt, io::file file) -> task<> {
    std::optional<blob> kept = co_await file.create_blob<double>("/kept", {2});
    if (rt.rank() == 0) kept.reset();
    const io::blob_options<double> growing{.extendible = true, .chunk = {4}};
    for (int step = 0; step < count; ++step) {
      const std::string name = fmt::format("/{}", step);
      const blob own = co_await file.create_blob<double>(name, {0}, growing);
      own.write({rt.rank()}, {1}, counting(1, step + rt.rank()));
      if (step % 50 == 49) co_await file.synchronize();
    }
    if (kept) kept->write({1}, {1}, values{5});
    // A dataset that is remembered keeps the name that it was first opened by.
    const blob first = co_await file.open_blob<double>("0");
    const blob still = co_await file.open_blob<double>("kept");
    BOOST_TEST((first.name() == "0" && still.name() == "/kept"));
    first.write_same({2}, {1}, values{2});
  });
  check_holds(path, entries);
}

BOOST_AUTO_TEST_CASE(an_actor_writes_and_a_continuation_hears_of_it) {
  with_blob(2, {2}, [](runtime& rt, io::file file, blob u) -> task<> {
    promise<> written;
    const caf::actor writer = rt.system().spawn([&](caf::event_based_actor*) -> caf::behavior {
      return {[&](int at) {
        u.write({at}, {1}, counting(1, at + 1), on(rt.master(), [&](const result<>& outcome) {
                  BOOST_TEST(static_cast<bool>(outcome));
                  written.set_value();
                }));
        return at;
      }};
    });
    co_await rt.request<int>(writer, rt.rank());
    co_await file.synchronize();
    co_await written.get_future();
  });
  check_u({2}, {1, 2});
}

BOOST_AUTO_TEST_CASE(groups_and_attributes_are_read_back) {
  with_file(2, [](runtime&, io::file file) -> task<> {
    const std::vector<int> origin{1, 2, 3};
    co_await file.create_group("/b/deep");
    co_await file.create_group("/a");
    co_await file.set_attribute("/a", "title", "replaced");
    co_await file.set_attribute("/a", "title", "W\xc3\xa4rme%s{}");
    co_await file.set_attribute("/", "dt", 0.25);
    co_await file.set_attribute("/b/deep", "origin", origin);
    const words names = co_await file.list("/");
    BOOST_TEST((names == words{"a", "b"}));
    const bool has_deep = co_await file.contains("/b/deep");
    const bool has_other = co_await file.contains("/c/deep");
    BOOST_TEST((has_deep && !has_other));
    const std::string title = co_await file.attribute<std::string>("/a", "title");
    BOOST_TEST(title == "W\xc3\xa4rme%s{}");
    const values converted = co_await file.attribute<values>("/b/deep", "origin");
    BOOST_TEST((converted == values{1, 2, 3}));
  });
  check_holds(path, {"/@dt=0.25", "/a@title=W\xc3\xa4rme%s{}", "/b/deep@origin=[1, 2, 3]"});
}

BOOST_AUTO_TEST_CASE(gzip_makes_the_file_smaller) {
  with_file(3, [](runtime& rt, io::file file) -> task<> {
    const io::blob_options<double> options{.gzip = 4};
    const blob u = co_await file.create_blob<double>("/u", {300'000}, options);
    u.write({.start = {rt.rank()}, .count = {100'000}, .stride = {3}}, values(100'000, 1));
  });
  check_u({300'000}, values(300'000, 1));
  BOOST_TEST(std::filesystem::file_size(path) < 100'000U);
}

BOOST_AUTO_TEST_CASE(buffers_stay_within_the_cap_for_data_far_larger) {
  constexpr std::size_t cap = 256 << 10;
  constexpr std::size_t each = 1 << 19;
  for (const int gzip : {0, 1}) {
    const auto body = [&](runtime& rt, io::file file) -> task<> {
      const io::blob_options<double> options{.gzip = gzip};
      const blob u = co_await file.create_blob<double>("/u", {4 * each}, options);
      const io::slab where{
          .start = {rt.rank() * 2}, .count = {each / 2}, .stride = {8}, .block = {2}};
      const values own = counting(each, rt.rank());
      values back(each);
      u.write(where, borrow(own));
      u.read(where, back);
      co_await file.flush();
      BOOST_TEST((back == own));
      BOOST_TEST(file.statistics().peak_memory > 0U);
      BOOST_TEST(file.statistics().peak_memory <= cap);
    };
    with_file(4, body, {.overwrite = true, .aggregators = 2, .max_memory = cap});
  }
}

BOOST_AUTO_TEST_CASE(aggregators_are_spread_over_hosts_and_then_over_numa_nodes) {
  const std::vector<io::detail::locality> ranks{{7, 0}, {7, 0}, {7, 1}, {7, 1}, {3, 0}, {3, 0}};
  std::vector<bool> opens(6, true);
  const auto chosen = [&](int wanted) {
    return io::detail::choose_aggregators(ranks, opens, wanted);
  };
  BOOST_TEST((chosen(0) == std::vector{0, 4, 2}));
  BOOST_TEST((chosen(2) == std::vector{0, 4}));
  BOOST_TEST((chosen(99) == std::vector{0, 4, 2, 1, 5, 3}));
  opens[4] = opens[5] = false;
  BOOST_TEST((chosen(99) == std::vector{0, 2, 1, 3}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(huge_writes, one_file)

BOOST_AUTO_TEST_CASE(two_gibibytes_give_or_take_a_page_are_written_whole) {
  constexpr std::size_t most = (std::size_t{2} << 30) + 4096;
  std::vector<std::uint8_t> data(most);
  for (std::size_t at = 0; at < most; ++at) data[at] = static_cast<std::uint8_t>(1 + at % 251);
  std::vector<std::uint8_t> back(most);
  for (const std::size_t size : {most - 8192, most - 4096, most}) {
    const std::span part = std::span{data}.first(size);
    std::ranges::fill(back, 0);
    const auto body = [&](runtime& rt, io::file file) -> task<> {
      const auto u = co_await file.create_blob<std::uint8_t>("/u", {size});
      if (rt.rank() == 1) u.write({0}, {size}, borrow(part));
      if (rt.rank() == 0) u.read({0}, {size}, back);
    };
    with_file(2, body, {.overwrite = true});
    BOOST_TEST(std::equal(part.begin(), part.end(), back.begin()));

    // As one call of the storage, which is more than Linux moves at once.
    std::ranges::fill(back, 0);
    std::filesystem::remove(path);
    const auto raw = io::file_system().open(path, io::storage::mode::create);
    const fabric::bytes whole = std::as_bytes(part);
    raw->write(0, {&whole, 1});
    raw->read(0, std::as_writable_bytes(std::span{back}));
    BOOST_TEST((raw->size() == size && std::equal(part.begin(), part.end(), back.begin())));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
