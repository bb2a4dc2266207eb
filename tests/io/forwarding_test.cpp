// Files of teams that are too large for every rank to have a link to every other.

#include <bit>
#include <set>

#include "io/one_file.hpp"
#include "io/watched_storage.hpp"
#include "site/forwarder.hpp"

namespace odeon::test {
namespace {

/// The 16 neighbours of each digit of the size, and two partners for each step of a collective.
std::uint64_t most_links(int ranks) {
  const auto bits = static_cast<std::uint64_t>(std::bit_width(static_cast<unsigned>(ranks - 1)));
  return 16 * ((bits + 3) / 4) + 2 * bits;
}

/// Each rank writes every `rt.size()`th run of the dataset, and reads its successor's. An element
/// is its own index.
task<> interleave(runtime& rt, io::file file, int runs, int length, int gzip = 0) {
  const io::blob_options<double> options{.gzip = gzip};
  const int stride = rt.size() * length;
  const auto u = co_await file.create_blob<double>("/u", {runs * stride}, options);
  const auto part_of = [&](int rank) {
    std::vector<double> part;
    for (int run = 0; run < runs; ++run)
      for (int at = 0; at < length; ++at) part.push_back(run * stride + rank * length + at);
    return part;
  };
  const auto slab_of = [&](int rank) {
    return io::slab{
        .start = {rank * length}, .count = {runs}, .stride = {stride}, .block = {length}};
  };
  const int next = (rt.rank() + 1) % rt.size();
  std::vector<double> seen(part_of(next).size());
  u.write(slab_of(rt.rank()), part_of(rt.rank()));
  u.read(slab_of(next), seen);
  co_await file.flush();
  BOOST_TEST((seen == part_of(next)));
}

struct large_job : one_file {
  /// Runs the body on ever more ranks, each of which is a host, and so an aggregator.
  void check_growth(const rank_body& body) const {
    for (const int ranks : {24, 100}) {
      std::filesystem::remove(path);
      std::uint64_t busiest = 0;
      simulate({.ranks = ranks, .ranks_per_host = 1}, [&](runtime& rt) -> task<> {
        co_await body(rt);
        const statistics counts = co_await statistics_of(rt);
        busiest = std::max(busiest, counts.links);
      });
      BOOST_TEST_MESSAGE(ranks << " ranks: " << busiest << " links");
      BOOST_TEST(busiest <= most_links(ranks), ranks << " ranks have " << busiest << " links");
    }
  }

  void check_growth_with_file(const std::function<task<>(runtime&, io::file)>& body,
                              io::storage* storage = nullptr) const {
    check_growth([&](runtime& rt) -> task<> {
      const io::file_options options{.window = 2048, .alignment = 512, .storage = storage};
      const io::file file = co_await io::file::create(rt.world(), path, options);
      co_await body(rt, file);
      co_await file.close();
    });
  }
};

/// The forwarders of a team, whose sends go nowhere.
struct forwarding_team {
  using forwarder = io::detail::forwarder;

  explicit forwarding_team(int size) {
    for (int rank = 0; rank < size; ++rank)
      ranks.emplace_back(forwarder::terms{rank, size, 16 << 10}, pool, meter,
                         [](io::detail::departure&&) {});
  }

  forwarder& at(int rank) { return ranks.at(static_cast<std::size_t>(rank)); }

  io::detail::arrival piece(int sender, const io::detail::piece_header& about, std::size_t size) {
    fabric::buffer whole =
        io::detail::draft_message(pool, sender, {io::detail::message_kind::piece}, 0);
    io::detail::append_value(whole, about);
    io::detail::append(whole, std::vector<std::byte>(size));
    return io::detail::arrival{std::move(whole)};
  }

  fabric::buffer_pool pool;
  std::shared_ptr<io::detail::memory_meter> meter = std::make_shared<io::detail::memory_meter>();
  std::deque<forwarder> ranks;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(file_links, large_job)

BOOST_AUTO_TEST_CASE(every_rank_has_a_part_of_every_window) {
  check_growth_with_file([](runtime& rt, io::file file) { return interleave(rt, file, 24, 1); });
  check_u({100 * 24}, counting(100UL * 24));
}

BOOST_AUTO_TEST_CASE(every_rank_adds_a_number_to_each_row) {
  check_growth_with_file([](runtime& rt, io::file file) -> task<> {
    const io::blob_options<double> growing{.extendible = true, .chunk = {1, rt.size()}};
    const auto u = co_await file.create_blob<double>("/u", {0, rt.size()}, growing);
    for (int row = 0; row < 4; ++row) {
      u.write({row, rt.rank()}, {1, 1}, counting(1, row * rt.size() + rt.rank()));
      co_await file.synchronize();
    }
  });
  check_u({4, 100}, counting(4UL * 100));
}

BOOST_AUTO_TEST_CASE(every_rank_reads_all_of_a_dataset) {
  check_growth_with_file([](runtime&, io::file file) -> task<> {
    const auto u = co_await file.create_blob<double>("/u", {2000});
    std::vector<double> seen(2000);
    u.write_same({0}, {2000}, counting(2000));
    u.read({0}, {2000}, seen);
    co_await file.flush();
    BOOST_TEST((seen == counting(2000)));
  });
}

BOOST_AUTO_TEST_CASE(every_rank_compresses_chunks_for_the_first) {
  check_growth_with_file([](runtime& rt, io::file file) -> task<> {
    const io::blob_options<double> packed{.chunk = {256}, .gzip = 1};
    const auto u = co_await file.create_blob<double>("/u", {rt.size() * 256}, packed);
    std::vector<double> seen(256);
    u.write({rt.rank() * 256}, {256}, counting(256, rt.rank() * 256));
    u.read({rt.rank() * 256}, {256}, seen);
    co_await file.flush();
    BOOST_TEST((seen == counting(256, rt.rank() * 256)));
  });
  check_u({100 * 256}, counting(100UL * 256));
}

BOOST_AUTO_TEST_CASE(only_the_first_host_opens_the_file) {
  watched_storage disk{[](const auto&) {}};
  disk.is_nfs = true;
  check_growth_with_file([](runtime& rt, io::file file) { return interleave(rt, file, 2, 100); },
                         &disk);
  check_u({100 * 200}, counting(100UL * 200));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_is_saved_and_restored) {
  check_growth([&](runtime& rt) -> task<> {
    dist<int> step{rt.world(), rt.rank()};
    io::checkpoint saved{rt, path, "links"};
    saved.add("step", step);
    co_await saved.save();
    *step = -1;
    co_await saved.restore();
    BOOST_TEST(*step == rt.rank());
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(file_forwarding, one_file)

BOOST_AUTO_TEST_CASE(a_message_takes_a_hop_for_each_digit_on_strides_that_shrink) {
  for (const int size : {2, 17, 18, 31, 100, 257, 258, 1000, 4096, 65'537}) {
    const auto digits = static_cast<std::size_t>(std::bit_width(unsigned(size - 2) | 1U) + 3) / 4;
    std::set<std::int64_t> strides;
    for (int target = 1; target < size; ++target) {
      std::size_t hops = 0;
      std::int64_t last = size;
      for (int at = 0; at != target && hops <= digits; ++hops) {
        const std::int64_t stride = io::detail::stride_towards(at, target, size);
        BOOST_REQUIRE_LT(std::abs(stride), last);
        last = std::abs(stride);
        strides.insert(stride);
        at = static_cast<int>((at + stride + size) % size);
      }
      BOOST_REQUIRE_LE(hops, digits);
    }
    BOOST_TEST(strides.size() <= 16 * digits);
  }
}

BOOST_AUTO_TEST_CASE(a_piece_or_credit_that_breaks_the_protocol_is_refused) {
  const auto check = [](const char* said, const std::function<void(forwarding_team&)>& act) {
    forwarding_team team{64};
    check_throws([&] { act(team); }, errc::malformed, said);
  };
  check("outside its team", [](auto& team) { team.at(16).on_piece(team.piece(0, {0, 64, 1}, 1)); });
  check("left its path", [](auto& team) { team.at(15).on_piece(team.piece(0, {0, 17, 1}, 1)); });
  check("too large", [](auto& team) { team.at(16).on_piece(team.piece(0, {0, 17, 999}, 999)); });
  check("does not fit", [](auto& team) { team.at(16).on_piece(team.piece(0, {0, 16, 1}, 2)); });
  check("cannot have sent",
        [](auto& team) { team.at(16).on_piece(team.piece(0, {1, 16, 24}, 24)); });
  check("passes its credit", [](auto& team) {
    for (int count = 0; count < 5; ++count) team.at(16).on_piece(team.piece(0, {0, 17, 99}, 1));
  });
  check("was not used", [](auto& team) { team.at(0).on_credit(team.piece(16, {16, 0, 256}, 0)); });
}

BOOST_AUTO_TEST_CASE(what_a_rank_holds_for_others_stays_within_the_cap) {
  constexpr std::size_t cap = 256 << 10;
  for (const int gzip : {0, 1}) {
    simulate({.ranks = 36, .ranks_per_host = 1 + 8 * gzip}, [&](runtime& rt) -> task<> {
      const io::file_options options{.overwrite = true, .max_memory = cap};
      const io::file file = co_await io::file::create(rt.world(), path, options);
      co_await interleave(rt, file, 16, 700, gzip);
      BOOST_TEST(file.statistics().peak_memory <= cap);
      co_await file.close();
    });
    check_u({36 * 16 * 700}, counting(36UL * 16 * 700));
  }
}

BOOST_AUTO_TEST_CASE(a_write_now_needs_no_rank_but_the_first) {
  testing::cluster job{{.ranks = 40}};
  int ready = 0;
  bool may_write = false;
  bool is_written = false;
  job.start([&](runtime& rt) -> task<int> {
    const io::file file = co_await io::file::create(rt.world(), path);
    const io::blob_options<double> packed{.gzip = 1};
    const auto u = co_await file.create_blob<double>("/u", {3}, packed);
    ++ready;
    if (rt.rank() == 19) {
      while (!may_write) co_await rt.sleep(1ms);
      const std::vector<double> own = counting(3);
      co_await u.write_now({0}, {3}, own);
      is_written = true;
    }
    co_await file.close();
    co_return 0;
  });
  BOOST_REQUIRE(job.run_until([&] { return ready == 40; }));
  for (int rank = 1; rank < 40; ++rank)
    if (rank != 19) job.pause(rank);
  may_write = true;
  BOOST_TEST(job.run_until([&] { return is_written; }, 100ms));
  for (int rank = 1; rank < 40; ++rank)
    if (rank != 19) job.resume(rank);
  BOOST_TEST(job.wait().value() == 0);
  check_u({3}, counting(3));
}

BOOST_AUTO_TEST_CASE(a_rank_that_dies_at_any_time_fails_the_others_calls_and_not_their_job) {
  constexpr int ranks = 20;
  int failures = 1;
  for (std::uint64_t seed = 0; failures != 0; ++seed) {
    testing::cluster_options options = surviving(ranks, {}, seed);
    options.ranks_per_host = 1;
    const int victim = static_cast<int>(seed * 7 % ranks);
    bool has_begun = false;
    testing::cluster job{options};
    failures = 0;
    job.start([&](runtime& rt) -> task<int> {
      const io::file_options small{.overwrite = true, .window = 4096};
      const io::file file = co_await io::file::create(rt.world(), path, small);
      const auto u = co_await file.create_blob<double>("/u", {ranks * 400});
      static_cast<void>(co_await rt.world().barrier().result());
      has_begun = true;
      const io::slab where{.start = {rt.rank()}, .count = {400}, .stride = {ranks}};
      std::vector<double> seen(400);
      u.write(where, counting(400));
      u.read(where, seen);
      const result<> closed = co_await file.close().result();
      if (rt.rank() == victim) co_return 0;
      if (closed) BOOST_TEST((seen == counting(400)));
      if (!closed) check_error(closed, errc::peer_lost, "close on");
      failures += closed ? 0 : 1;
      co_return 0;
    });
    BOOST_REQUIRE(job.run_until([&] { return has_begun; }));
    job.run_for(seed * 20us);
    if (!job.outcome()) job.kill(victim);
    const result<int> ended = job.wait();
    BOOST_REQUIRE_MESSAGE(ended, "seed " << seed << ": " << (ended ? "" : ended.error().what()));
    BOOST_TEST((failures != 0 || seed > 5), "seed " << seed << " kills too late");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
