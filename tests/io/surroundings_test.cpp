// Links, permissions, network file systems, and the HDF5 that a site has.

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "io/history.hpp"
#include "io/one_file.hpp"
#include "io/patterns.hpp"
#include "io/watched_storage.hpp"
#include "jobs/jobs.hpp"

namespace odeon::test {
namespace {

struct stat status_of(const std::filesystem::path& path) {
  struct stat facts{};
  BOOST_TEST_REQUIRE(::stat(path.c_str(), &facts) == 0, path);
  return facts;
}

std::string tag_of(const std::string& path) {
  std::string value(16, '\0');
  const ssize_t size = ::getxattr(path.c_str(), "user.tag", value.data(), value.size());
  return value.substr(0, static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
}

/// Gives the file the last group that this user may give.
void change_group(const std::string& path) {
  std::vector<gid_t> groups(static_cast<std::size_t>(::getgroups(0, nullptr)));
  BOOST_TEST_REQUIRE(::getgroups(static_cast<int>(groups.size()), groups.data()) >= 0);
  groups.push_back(4321);
  for (const gid_t each : groups)
    if (::chown(path.c_str(), static_cast<uid_t>(-1), each) != 0)
      BOOST_TEST_MESSAGE("skipped the group " << each << ", which this user cannot give");
}

void save_number(const std::string& path, io::storage* where = nullptr) {
  simulate(2, [&](runtime& rt) -> task<> {
    dist<int> number{rt.world(), 1};
    io::checkpoint saved{rt, path, "", {.storage = where}};
    saved.add("number", number);
    co_await saved.save();
  });
}

/// Two ranks of the probe, with the stand-ins for a site's file system and HDF5.
outcome run_at_a_site(const words& arguments) {
  return run(
      odeon_run(2) +
      words{"env", "LD_PRELOAD=" + build_path("lib/libio_stand_ins.so"), probe_path("io_probe")} +
      arguments);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(file_surroundings, one_file)

BOOST_AUTO_TEST_CASE(a_file_is_made_where_a_dangling_link_points) {
  namespace fs = std::filesystem;
  fs::create_directory(folder.path() / "scratch");
  fs::create_symlink("scratch/next.h5", path);
  fs::create_symlink("../scratch/real.h5", folder.path() / "scratch/next.h5");
  const std::string real = folder.path() / "scratch/real.h5";
  for (const bool overwrites : {false, true}) {
    with_blob(2, {1}, [](runtime&, io::file, io::blob<double>) -> task<> { co_return; },
              {.overwrite = overwrites});
    BOOST_TEST(fs::is_symlink(path));
    check_holds(real, {dataset_entry("/u", {1}, {0})});
    fs::remove(real);
  }
  save_number(path);
  BOOST_TEST((fs::is_symlink(path) && fs::is_regular_file(real)));

  fs::remove(real);
  fs::create_symlink(path, real);
  simulate(1, [&](runtime& rt) -> task<> {
    check_error(co_await io::file::create(rt.world(), path).result(), errc::io_failure, "links");
  });
}

BOOST_AUTO_TEST_CASE(replacing_keeps_the_group_and_attributes_and_no_side_file_is_more_open) {
  for (const bool is_checkpoint : {true, false}) {
    if (is_checkpoint) save_number(path);
    change_group(path);
    BOOST_TEST_REQUIRE(::chmod(path.c_str(), is_checkpoint ? 0600 : 0640) == 0);
    if (::setxattr(path.c_str(), "user.tag", "kept", 4, 0) != 0)
      BOOST_TEST_MESSAGE("skipped extended attributes, which this file system lacks");
    const struct stat old = status_of(path);
    const std::string tag = tag_of(path);

    std::size_t most_files = 0;
    watched_storage disk{[&](const watched_storage::change&) {
      std::size_t files = 0;
      for (const auto& each : std::filesystem::directory_iterator{folder.path()}) {
        const struct stat now = status_of(each.path());
        BOOST_TEST((now.st_mode == old.st_mode && now.st_gid == old.st_gid), each.path());
        most_files = std::max(most_files, ++files);
      }
    }};
    if (is_checkpoint) {
      save_number(path, &disk);
    } else {
      with_blob(2, {1}, [](runtime&, io::file, io::blob<double>) -> task<> { co_return; },
                {.overwrite = true, .storage = &disk});
    }
    const struct stat now = status_of(path);
    BOOST_TEST(
        (now.st_ino != old.st_ino && now.st_mode == old.st_mode && now.st_gid == old.st_gid));
    BOOST_TEST(tag_of(path) == tag);
    BOOST_TEST(most_files == (is_checkpoint ? 3U : 2U));
  }
}

BOOST_AUTO_TEST_CASE(on_nfs_only_the_first_ranks_host_opens_the_file) {
  words paths;
  words wanted;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const auto ranks = static_cast<int>(3 + seed % 4);
    const auto per_host = static_cast<int>(1 + seed % 2);
    // The first host is the server, to which the file system is a local one.
    watched_storage server{[](const auto&) {}};
    watched_storage client{[](const auto&) {}};
    client.is_nfs = true;
    paths.push_back(path + std::to_string(seed));
    wanted.push_back(describe_pattern(ranks, seed));
    simulate({.ranks = ranks, .seed = seed, .ranks_per_host = per_host}, [&](runtime& rt) {
      return play_pattern(rt, paths.back(), seed, rt.rank() < per_host ? &server : &client);
    });
    BOOST_TEST((server.opened > 0 && client.opened == 0));
  }
  BOOST_TEST(describe(paths) == wanted, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(nfs_is_known_by_its_type) {
  check_lines(run_at_a_site({"coherent", folder.path()}), {"false", "false"});
  BOOST_TEST(io::file_system().is_coherent("/dev"));
}

BOOST_AUTO_TEST_CASE(an_error_that_only_closing_reports_reaches_every_rank) {
  const std::string quota = folder.path() / "quota.h5";
  const outcome ended = run_at_a_site({"limited", quota});
  const words said = sorted_lines(ended.err);
  BOOST_TEST((said.size() == 2 && said[0] == said[1] && contains(said[0], "Disk quota exceeded")),
             ended);
  check_holds(quota, {});
}

BOOST_AUTO_TEST_CASE(a_file_system_may_lack_owners_and_permissions) {
  std::filesystem::create_directory(folder.path() / "fuse");
  path = folder.path() / "fuse/file.h5";
  check_ending(run_at_a_site({"unclosed", path}), 0, "");
  check_u({3, 2}, counting(6));
}

BOOST_AUTO_TEST_CASE(the_programs_own_hdf5_is_kept_apart) {
  check_ending(run_at_a_site({"own_hdf5", path}), 0, "");
  BOOST_TEST(describe({path})[0] == describe_history(history_steps));
}

BOOST_AUTO_TEST_CASE(a_program_that_names_a_variable_of_the_same_hdf5_shares_it) {
  check_ending(run(odeon_run(1) + words{probe_path("hdf5_probe"), path}), 0, "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
