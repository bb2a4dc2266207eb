#include "launch/placement/placement.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <random>
#include <set>
#include <thread>

#include "support/scoped_variable.hpp"

namespace odeon::test {
namespace {

using detail::cpu_list;
using detail::job_shape;
using detail::topology;

/// Two packages of four cores, numbered as Linux does: CPUs n and n + 8 share a core.
topology two_sockets(const cpu_list& allowed = {}) {
  const scoped_variable synthetic{"HWLOC_SYNTHETIC", "package:2 core:4 pu:2(indexes=2*8:1*2)"};
  topology host = *detail::read_topology();
  if (!allowed.empty()) host.allowed = allowed;
  return host;
}

/// Each rank's workers' CPUs, as in "0,8 1,9 | 2,10 3,11", with "-" for an unbound worker.
std::string layout(const topology& host, int ranks, const config& settings = {}) {
  std::vector<std::string> all;
  for (int rank = 0; rank < ranks; ++rank) {
    std::vector<std::string> workers;
    for (const cpu_list& cpus : place_rank(host, {rank, ranks, rank, ranks}, settings).worker_cpus)
      workers.push_back(cpus.empty() ? "-" : fmt::to_string(fmt::join(cpus, ",")));
    all.push_back(fmt::to_string(fmt::join(workers, " ")));
  }
  return fmt::to_string(fmt::join(all, " | "));
}

config with_workers(int workers) {
  config settings;
  settings.workers = workers;
  return settings;
}

detail::placement place_bound(const std::vector<cpu_list>& sets, int rank, int workers = 0) {
  const auto size = static_cast<int>(sets.size());
  return place_rank(two_sockets(sets[static_cast<std::size_t>(rank)]),
                    job_shape{rank, size, rank, size, sets}, with_workers(workers));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(placement)

BOOST_AUTO_TEST_CASE(the_topology_has_cores_with_their_siblings) {
  const topology host = two_sockets();
  BOOST_TEST(host.packages == 2);
  BOOST_TEST(host.allowed.size() == 16U);
  BOOST_TEST_REQUIRE(host.cores.size() == 8U);
  BOOST_TEST(host.cores[5] == (cpu_list{5, 13}));
}

BOOST_AUTO_TEST_CASE(by_default_each_worker_has_a_core) {
  BOOST_TEST(layout(two_sockets(), 2) == "0,8 1,9 2,10 3,11 | 4,12 5,13 6,14 7,15");
}

BOOST_AUTO_TEST_CASE(spare_cores_are_shared_out_and_ranks_keep_equal_workers) {
  BOOST_TEST(layout(two_sockets({0, 1, 2, 3, 4}), 2) == "0 1 | 2 3,4");
  BOOST_TEST(layout(two_sockets({0, 1, 2, 3}), 2, with_workers(1)) == "0,1 | 2,3");
}

BOOST_AUTO_TEST_CASE(siblings_are_used_only_after_whole_cores) {
  BOOST_TEST(layout(two_sockets(), 2, with_workers(5)) == "0 1 2 3 8 | 4 5 6 7 12");
  BOOST_TEST(layout(two_sockets({0, 1, 8, 9}), 4) == "0 | 8 | 1 | 9");
  BOOST_TEST(layout(two_sockets({0, 1, 2, 8, 9, 10}), 2, with_workers(3)) == "0 1 8 | 9 2 10");
}

BOOST_AUTO_TEST_CASE(a_sparse_mask_is_kept) {
  BOOST_TEST(layout(two_sockets({1, 3, 6, 11, 15}), 2) == "1 3,11 | 6 15");
}

BOOST_AUTO_TEST_CASE(a_mask_of_one_thread_of_each_core_is_kept) {
  BOOST_TEST(layout(two_sockets({8, 9, 10, 11, 12, 13, 14, 15}), 4) ==
             "8 9 | 10 11 | 12 13 | 14 15");
}

BOOST_AUTO_TEST_CASE(more_workers_than_cpus_are_left_unbound) {
  const topology host = two_sockets({2, 3});
  BOOST_TEST(layout(host, 3) == "- | - | -");
  BOOST_TEST(layout(host, 2, with_workers(2)) == "- - | - -");
  BOOST_TEST(place_rank(host, {0, 3, 0, 3}, {}).oversubscribed);
  BOOST_TEST(!place_rank(host, {0, 2, 0, 2}, {}).oversubscribed);
}

BOOST_AUTO_TEST_CASE(binding_can_be_turned_off) {
  config settings;
  settings.bind = false;
  BOOST_TEST(layout(two_sockets(), 4, settings) == "- - | - - | - - | - -");
}

BOOST_AUTO_TEST_CASE(only_the_ranks_of_this_host_count) {
  const detail::placement share = place_rank(two_sockets({0, 1, 2, 3}), {41, 64, 1, 2}, {});
  BOOST_TEST((share.worker_cpus == std::vector<cpu_list>{{2}, {3}}));
}

BOOST_AUTO_TEST_CASE(a_set_from_the_launcher_is_not_divided_again) {
  const detail::placement share = place_bound({{0, 1}, {2, 3}}, 1);
  BOOST_TEST((share.worker_cpus == std::vector<cpu_list>{{2}, {3}}));
  BOOST_TEST(!share.oversubscribed);
  BOOST_TEST(place_bound({{0}, {1}}, 1, 2).oversubscribed);
}

BOOST_AUTO_TEST_CASE(ranks_bound_to_one_socket_divide_it) {
  const cpu_list first{0, 1, 2, 3};
  const cpu_list second{4, 5, 6, 7};
  const std::vector sets{first, second, first, second};
  BOOST_TEST((place_bound(sets, 1).worker_cpus == std::vector<cpu_list>{{4}, {5}}));
  BOOST_TEST((place_bound(sets, 2).worker_cpus == std::vector<cpu_list>{{2}, {3}}));
}

BOOST_AUTO_TEST_CASE(overlapping_sets_can_be_too_few_together) {
  BOOST_TEST(place_bound({{0, 1}, {1, 2}}, 0, 2).oversubscribed);
}

BOOST_AUTO_TEST_CASE(a_dedicated_scheduler_takes_a_core_from_the_workers) {
  const config dedicated{.scheduler = "dedicated"};
  BOOST_TEST(layout(two_sockets(), 2, dedicated) == "0,8 1,9 2,10 | 4,12 5,13 6,14");
  BOOST_TEST(place_rank(two_sockets(), {1, 2, 1, 2}, dedicated).scheduler_cpu == cpu_list{7});
  BOOST_TEST(layout(two_sockets({0, 8}), 1, dedicated) == "0");
  BOOST_TEST(place_rank(two_sockets({0, 8}), {}, dedicated).scheduler_cpu == cpu_list{8});
}

BOOST_AUTO_TEST_CASE(a_dedicated_scheduler_can_be_one_thread_too_many) {
  const auto share = place_rank(two_sockets({0, 1}), {0, 2, 0, 2}, {.scheduler = "dedicated"});
  BOOST_TEST(share.oversubscribed);
  BOOST_TEST(share.worker_cpus.size() == 1U);
  BOOST_TEST(share.scheduler_cpu.empty());
}

BOOST_AUTO_TEST_CASE(an_embedded_runtime_leaves_room_for_its_caller) {
  const topology host = two_sockets({0, 1, 2});
  BOOST_TEST(place_embedded(host, {}, {}).worker_cpus.empty());
  const detail::placement share = place_embedded(host, {}, with_workers(2));
  BOOST_TEST((share.worker_cpus == std::vector<cpu_list>{{1}, {2}}));
  BOOST_TEST(share.cpus == host.allowed);
  BOOST_TEST(place_embedded(host, {}, with_workers(3)).oversubscribed);
}

BOOST_AUTO_TEST_CASE(any_job_that_fits_is_bound_apart_inside_any_mask) {
  topology host = two_sockets();
  for (unsigned seed = 0; seed < 2000; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937 random{seed};
    host.allowed = {static_cast<int>(random() % 4)};
    for (int cpu = 4; cpu < 16; ++cpu)
      if (random() % 3 != 0) host.allowed.push_back(cpu);
    const auto ranks = static_cast<int>(1 + (random() % 6));
    const auto workers = static_cast<int>(1 + (random() % 4));
    const bool fits = ranks * workers <= std::ssize(host.allowed);

    std::set<int> unused{host.allowed.begin(), host.allowed.end()};
    for (int rank = 0; rank < ranks; ++rank) {
      const auto share = place_rank(host, {rank, ranks, rank, ranks}, with_workers(workers));
      BOOST_TEST(share.oversubscribed == !fits);
      BOOST_TEST(std::ssize(share.worker_cpus) == workers);
      for (const cpu_list& cpus : share.worker_cpus) {
        BOOST_TEST(cpus.empty() == !fits);
        for (const int cpu : cpus) BOOST_TEST(unused.erase(cpu) == 1U);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(binding_moves_only_the_calling_thread) {
  const cpu_list before = *detail::allowed_cpus();
  cpu_list inside;
  std::thread{[&] {
    detail::bind_this_thread({before.back()}).value();
    detail::bind_this_thread({}).value();
    inside = *detail::allowed_cpus();
  }}.join();
  BOOST_TEST(inside == cpu_list{before.back()});
  BOOST_TEST(*detail::allowed_cpus() == before);
}

BOOST_AUTO_TEST_CASE(binding_to_a_missing_cpu_names_it) {
  const result<> bound = detail::bind_this_thread({8191});
  BOOST_TEST_REQUIRE(!bound);
  BOOST_TEST(
      std::string_view{bound.error().what()}.starts_with("cannot bind a thread to CPU 8191"));
}

BOOST_AUTO_TEST_CASE(a_worker_steals_from_its_core_then_its_package_then_the_rest) {
  const std::vector<cpu_list> workers{{0}, {4}, {1}, {8}, {5}};
  BOOST_TEST(fmt::to_string(detail::by_nearness(two_sockets(), workers)) ==
             "[[3, 2, 1, 4], [4, 2, 3, 0], [3, 0, 4, 1], [0, 2, 4, 1], [1, 0, 2, 3]]");
  BOOST_TEST(fmt::to_string(detail::by_nearness(two_sockets(), {{}, {}, {}})) ==
             "[[1, 2], [2, 0], [0, 1]]");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
