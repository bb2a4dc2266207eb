// Errors reach every rank, name their cause, and cost nothing that was flushed.

#include "io/one_file.hpp"
#include "io/watched_storage.hpp"
#include "support/file_contents.hpp"

namespace odeon::test {

BOOST_FIXTURE_TEST_SUITE(io_refusals, one_file)

BOOST_AUTO_TEST_CASE(a_file_is_overwritten_only_if_that_is_asked) {
  const auto write = [](runtime& rt, io::file, io::blob<double> u) -> task<> {
    u.write({rt.rank()}, {1}, counting(1, rt.size()));
    co_return;
  };
  with_blob(2, {2}, write);
  simulate(2, [&](runtime& rt) -> task<> {
    check_error(co_await io::file::create(rt.world(), path).result(), errc::already_exists, path);
  });
  check_u({2}, {2, 2});
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  with_blob(1, {1}, write, {.overwrite = true});
  BOOST_TEST((std::filesystem::status(path).permissions() == std::filesystem::perms::owner_all));
  check_u({1}, {1});
  BOOST_TEST(std::distance(std::filesystem::directory_iterator{folder.path()}, {}) == 1);
}

BOOST_AUTO_TEST_CASE(what_is_no_hdf5_file_is_named) {
  with_blob(1, {10'000}, [](runtime&, io::file, io::blob<double> u) -> task<> {
    u.write({0}, {10'000}, counting(10'000));
    co_return;
  });
  std::filesystem::resize_file(path, 3000);
  simulate(2, [&](runtime& rt) -> task<> {
    const std::vector<std::tuple<std::string, errc, std::string>> cases{
        {folder.write("text", "x,y\r\n"), errc::invalid_argument, "it is not an HDF5 file"},
        {folder.write("empty", ""), errc::invalid_argument, "it is not an HDF5 file"},
        {folder.path() / "missing", errc::not_found, "No such file"},
        {folder.path(), errc::invalid_argument, "it is not a regular file"},
        {path, errc::io_failure, "truncated"}};
    for (const auto& [name, code, cause] : cases) {
      const result<io::file> opened = co_await io::file::open(rt.world(), name).result();
      check_error(opened, code, name);
      check_error(opened, code, cause);
    }
  });
}

BOOST_AUTO_TEST_CASE(a_missing_or_repeated_name_is_named_and_the_file_goes_on) {
  with_blob(2, {2}, [](runtime& rt, io::file file, io::blob<double> u) -> task<> {
    check_error(co_await file.open_blob<int>("/no/v").result(), errc::not_found,
                "file.h5\": dataset \"/no/v\"");
    check_error(co_await file.open_blob<int>("/").result(), errc::invalid_argument, "dataset");
    check_error(co_await file.create_blob<int>("/u", {1}).result(), errc::already_exists, "/u");
    check_error(co_await file.attribute<int>("/u", "dt").result(), errc::not_found, "\"dt\"");
    check_error(co_await file.create_group("").result(), errc::invalid_argument, "empty");
    check_error(co_await file.create_blob<int>("/v", {-1}).result(), errc::invalid_argument,
                "{-1}");
    check_error(co_await file.create_blob<int>("/v", {1L << 40, 1L << 40}).result(),
                errc::too_large, "2^58");
    u.write({rt.rank()}, {1}, counting(1, 1));
  });
  check_u({2}, {1, 1});
}

BOOST_AUTO_TEST_CASE(ranks_that_differ_in_a_shape_are_all_told_how) {
  with_file(3, [](runtime& rt, io::file file) -> task<> {
    const int columns = rt.rank() == 2 ? 6 : 5;
    const auto made = co_await file.create_blob<double>("/u", {4, columns}).result();
    for (const char* part : {"shape {4, 5}", "rank 2 calls", "shape {4, 6}", "\"/u\""})
      check_error(made, errc::misuse, part);
  });
  check_holds(path, {});
}

BOOST_AUTO_TEST_CASE(ranks_that_make_different_calls_do_not_hang) {
  simulate(2, [&](runtime& rt) -> task<> {
    const io::file file = co_await io::file::create(rt.world(), path);
    const future<> call = rt.rank() == 0 ? file.flush() : file.close();
    check_error(co_await call.result(), errc::misuse,
                "rank 0 calls flush(), but rank 1 calls close");
    const result<> closed = co_await file.close().result();
    BOOST_TEST(!closed);
  });
}

BOOST_AUTO_TEST_CASE(a_bad_slab_fails_its_ticket_and_every_ranks_synchronize) {
  const std::vector<std::tuple<io::slab, errc, const char*>> cases{
      {{{3}, {2}}, errc::out_of_bounds, "does not fit in {4}"},
      {{{-1}, {1}}, errc::out_of_bounds, "start {-1}"},
      {{{0, 0}, {1, 1}}, errc::invalid_argument, "is not for 1 axes"},
      {{{0}, {2}, {1}, {2}}, errc::invalid_argument, "has blocks that overlap"},
      {{{0}, {3}}, errc::out_of_bounds, "more than the 2 elements"}};
  with_blob(2, {4}, [&](runtime& rt, io::file file, io::blob<double> u) -> task<> {
    u.write({rt.rank()}, {1}, counting(1, 7));
    for (const auto& [where, code, cause] : cases) {
      if (rt.rank() == 1) {
        const io::ticket refused = u.write(where, counting(2));
        check_error(co_await refused.result(), code, cause);
      }
      const result<> outcome = co_await file.synchronize().result();
      check_error(outcome, code, "dataset \"/u\": on rank 1");
      check_error(outcome, code, cause);
    }
  });
  check_u({4}, {7, 7, 0, 0});
}

BOOST_AUTO_TEST_CASE(a_read_past_the_end_fails) {
  with_file(2, [](runtime& rt, io::file file) -> task<> {
    const io::blob_options<double> options{.extendible = true};
    const auto u = co_await file.create_blob<double>("/u", {2}, options);
    std::vector<double> into(3);
    if (rt.rank() == 1) u.read({0}, {3}, into);
    check_error(co_await file.synchronize().result(), errc::out_of_bounds, "but it has {2}");
    check_error(co_await u.read_now({0}, {3}, into).result(), errc::out_of_bounds, "past its end");
  });
}

BOOST_AUTO_TEST_CASE(one_ranks_failed_write_gives_all_the_file_the_dataset_and_the_cause) {
  watched_storage broken{[](const auto&) { throw error{errc::io_failure, "the disk is on fire"}; }};
  simulate(3, [&](runtime& rt) -> task<> {
    const io::file_options options{
        .aggregators = 3, .window = 4096, .storage = rt.rank() == 2 ? &broken : nullptr};
    const io::file file = co_await io::file::create(rt.world(), path, options);
    const auto u = co_await file.create_blob<double>("/u", {3000});
    const io::ticket written =
        u.write({.start = {rt.rank()}, .count = {1000}, .stride = {3}}, counting(1000));
    const std::string said = path + "\": dataset \"/u\": on rank 2: the disk is on fire";
    check_error(co_await file.flush().result(), errc::io_failure, said);
    check_error(co_await written.result(), errc::io_failure, said);
    check_error(co_await file.close().result(), errc::io_failure, said);
  });
  check_holds(path, {});
}

BOOST_AUTO_TEST_CASE(a_file_that_is_read_or_closed_or_in_use_takes_no_writes) {
  with_blob(1, {1}, [&](runtime& rt, io::file, io::blob<double>) -> task<> {
    const io::file_options appending{.append = true};
    check_error(co_await io::file::open(rt.world(), path, appending).result(), errc::unavailable,
                "it is locked");
  });
  simulate(2, [&](runtime& rt) -> task<> {
    const io::file file = co_await io::file::open(rt.world(), path);
    const auto u = co_await file.open_blob<double>("/u");
    std::vector<double> one{1};
    check_error(co_await u.write_now({0}, {1}, one).result(), errc::misuse, "opened to read");
    check_error(co_await file.create_group("/g").result(), errc::misuse, "opened to read");
    co_await file.close();
    check_error(co_await u.read_now({0}, {1}, one).result(), errc::shutdown, "the file is closed");
    check_error(co_await file.flush().result(), errc::shutdown, "the file is closed");
  });
  check_u({1}, {0});
}

BOOST_AUTO_TEST_CASE(no_reader_has_a_file_open_while_a_writer_can_flush_it) {
  const io::file_options appending{.append = true};
  const auto check_locked = [&](runtime& rt, io::file file) -> task<> {
    co_await file.flush();
    check_error(co_await io::file::open(rt.world(), path).result(), errc::unavailable,
                "has it open to write");
    if (rt.rank() != 0) co_return;
    const std::string seen = describe({path})[0];
    BOOST_TEST(seen.find("nable to lock file") != seen.npos, seen);
  };
  with_file(2, check_locked);
  simulate(2, [&](runtime& rt) -> task<> {
    const io::file out = co_await io::file::open(rt.world(), path, appending);
    co_await out.set_attribute("/", "step", 1);
    co_await check_locked(rt, out);
    co_await out.close();

    const io::file in = co_await io::file::open(rt.world(), path);
    const io::file also_in = co_await io::file::open(rt.world(), path);
    if (rt.rank() == 0) check_holds(path, {"/@step=1"});
    const io::file_options replacing{.overwrite = true};
    check_error(co_await io::file::open(rt.world(), path, appending).result(), errc::unavailable,
                "it is locked");
    check_error(co_await io::file::create(rt.world(), path, replacing).result(), errc::unavailable,
                "it is locked");
  });
}

BOOST_AUTO_TEST_CASE(a_deadlock_names_the_call_that_only_some_ranks_made) {
  const auto check = [&](const std::string& wanted,
                         const std::function<task<>(runtime&, io::file)>& call) {
    for (const testing::cluster_options& job :
         {testing::cluster_options{.ranks = 2}, surviving(2)}) {
      const result<int> ended = try_job(job, [&](runtime& rt) -> task<> {
        const io::file_options replacing{.overwrite = true};
        const io::file file = co_await io::file::create(rt.world(), path, replacing);
        if (rt.rank() == 0) co_await call(rt, file);
      });
      check_error(ended, errc::deadlock, "rank 0 waits for " + wanted + "\n");
    }
  };
  const auto in = [&](const char* call) {
    return fmt::format("rank 1 in {} on \"{}\"", call, path);
  };
  check(in("close"), [](runtime&, io::file file) -> task<> { co_await file.close(); });
  check(in("flush"), [](runtime&, io::file file) -> task<> { co_await file.flush(); });
  check(in("synchronize"), [](runtime&, io::file file) -> task<> { co_await file.synchronize(); });
  check(in("list"), [](runtime&, io::file file) -> task<> { co_await file.list("/"); });
  check(in("open"),
        [&](runtime& rt, io::file) -> task<> { co_await io::file::open(rt.world(), path); });
  check(in("create") + "; rank 1 in barrier (collective number 2)",
        [&](runtime& rt, io::file) -> task<> {
          const future<io::file> creating = io::file::create(rt.world(), path);
          co_await rt.world().barrier();
        });
  for (const bool saves : {false, true})
    check(saves ? "the other ranks in save" : "the other ranks in restore",
          [&](runtime& rt, io::file) -> task<> {
            io::checkpoint saved{rt, path + "2", ""};
            if (saves) co_await saved.save();
            if (!saves) co_await saved.restore();
          });
}

BOOST_AUTO_TEST_CASE(a_damaged_heap_of_texts_is_refused) {
  with_file(1, [](runtime&, io::file file) -> task<> {
    co_await file.set_attribute("/", "title", "eight by");
  });
  const std::string whole = file_contents(path);
  const std::size_t heap = whole.find("GCOL");
  // Changes to the lengths of the heap, of its one text, and of its free room.
  for (const auto& [place, change] :
       {std::pair{12U, 1}, {24U, 16}, {27U, 1}, {48U, 64}, {49U, 16}}) {
    std::string damaged = whole;
    damaged.at(heap + place) = static_cast<char>(damaged.at(heap + place) ^ change);
    const std::string copy = folder.write("damaged.h5", damaged);
    simulate(1, [&](runtime& rt) -> task<> {
      const io::file file = co_await io::file::open(rt.world(), copy);
      check_error(co_await file.attribute<std::string>("/", "title").result(), errc::malformed,
                  "texts is damaged");
      BOOST_TEST(co_await file.contains("/"));
      co_await file.close();
    });
  }
}

BOOST_AUTO_TEST_CASE(bad_options_are_named) {
  simulate(2, [&](runtime& rt) -> task<> {
    const std::vector<std::pair<io::file_options, const char*>> cases{
        {{.aggregators = -1}, "io_aggregators"},
        {{.alignment = 1000}, "io_alignment"},
        {{.max_memory = 100}, "io_memory"}};
    for (const auto& [options, name] : cases)
      check_error(co_await io::file::create(rt.world(), path, options).result(),
                  errc::invalid_argument, name);
  });
  BOOST_TEST(std::filesystem::is_empty(folder.path()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
