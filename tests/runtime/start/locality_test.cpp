// The NICs and the memory that a rank gets.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>

#include "launch/placement/memory_limit.hpp"
#include "launch/placement/placement.hpp"
#include "mock_host.hpp"
#include "odeon/runtime/detail/launch/nics.hpp"
#include "support/scoped_variable.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

using detail::nic_names;

/// While it lives, hwloc sees `mock_topology`.
struct mock_host {
  explicit mock_host(const std::vector<unsigned>& node_of_card = {})
      : file{"HWLOC_XMLFILE", folder.write("host.xml", mock_topology(node_of_card))} {}

  scratch_folder folder;
  scoped_variable file;
};

/// Each rank's NIC, when the ranks divide the host.
std::string cards_of(int ranks, const nic_names& names, const config& settings = {}) {
  const detail::topology host = *detail::read_topology();
  const std::vector<detail::nic> nics = detail::locate_nics(names);
  std::vector<nic_names> nearest;
  nearest.reserve(static_cast<std::size_t>(ranks));
  for (int rank = 0; rank < ranks; ++rank)
    nearest.push_back(
        nearest_nics(nics, place_rank(host, {rank, ranks, rank, ranks}, settings).cpus));
  return fmt::to_string(fmt::join(detail::share_out(nearest), " "));
}

nic_names four_cards() {
  return {"mock_0", "mock_1", "mock_2", "mock_3"};
}

/// The kernel's policy for a page, or -1 if it will not say.
int policy_at(const void* page) {
  int policy = 0;
  return ::syscall(SYS_get_mempolicy, &policy, nullptr, 0, page, MPOL_F_ADDR) == 0 ? policy : -1;
}

boost::test_tools::assertion_result numa_policies(boost::unit_test::test_unit_id id) {
  boost::test_tools::assertion_result allowed{policy_at(&id) >= 0};
  allowed.message() << "the kernel has no NUMA policies, or does not let this process use them";
  return allowed;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(nics)

BOOST_AUTO_TEST_CASE(of_four_cards_each_rank_takes_the_nearest) {
  const mock_host host{{2, 0, 3, 1}};
  BOOST_TEST(cards_of(4, four_cards()) == "mock_1 mock_3 mock_0 mock_2");
  BOOST_TEST(cards_of(8, four_cards()) ==
             "mock_1 mock_1 mock_3 mock_3 mock_0 mock_0 mock_2 mock_2");
  BOOST_TEST(cards_of(2, four_cards()) == "mock_1 mock_0");
}

BOOST_AUTO_TEST_CASE(a_node_without_a_card_takes_that_of_its_package) {
  const mock_host host{{3, 0}};
  BOOST_TEST(cards_of(4, {"mock_0", "mock_1"}) == "mock_1 mock_1 mock_0 mock_0");
}

BOOST_AUTO_TEST_CASE(equally_near_cards_are_shared_out) {
  const mock_host host{{0, 0, 2, 2}};
  BOOST_TEST(cards_of(8, four_cards()) ==
             "mock_0 mock_1 mock_0 mock_1 mock_2 mock_3 mock_2 mock_3");
  BOOST_TEST(cards_of(4, four_cards(), {.bind = false}) == "mock_0 mock_1 mock_2 mock_3");
}

BOOST_AUTO_TEST_CASE(a_rank_with_a_choice_avoids_the_only_card_of_another) {
  const std::vector<nic_names> nearest{{"a", "b"}, {"a"}, {}};
  BOOST_TEST(detail::share_out(nearest) == (nic_names{"b", "a", ""}));
}

BOOST_AUTO_TEST_CASE(a_card_that_cannot_be_placed_is_far) {
  const mock_host host{{0}};
  BOOST_TEST(cards_of(2, {"absent", "mock_0", "soft"}) == "mock_0 mock_0");
  BOOST_TEST(cards_of(2, {"absent", "soft"}) == "absent soft");
  BOOST_TEST(cards_of(2, {"soft"}) == "soft soft");
}

BOOST_AUTO_TEST_CASE(only_active_cards_of_one_kind_count) {
  const scratch_folder folder;
  BOOST_TEST(detail::active_nics(folder.path() / "no driver").empty());
  mock_card(folder.path() / "unplugged", "InfiniBand", "1: DOWN");
  mock_card(folder.path() / "iwarp", "Ethernet");
  write_line(folder.path() / "iwarp/node_type", "4: RNIC");
  BOOST_TEST(detail::active_nics(folder.path()).empty());
  mock_card(folder.path() / "roce", "Ethernet");
  BOOST_TEST(detail::active_nics(folder.path()) == nic_names{"roce"});
  mock_card(folder.path() / "ib_1");
  mock_card(folder.path() / "ib_0");
  BOOST_TEST(detail::active_nics(folder.path()) == (nic_names{"ib_0", "ib_1"}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(local_memory)

BOOST_AUTO_TEST_CASE(a_ranks_nodes_are_those_of_its_cpus) {
  const mock_host mock;
  const detail::topology host = *detail::read_topology();
  BOOST_TEST(nodes_of(host, place_rank(host, {1, 2, 1, 2}, {}).cpus) == (std::vector{2, 3}));
  BOOST_TEST(nodes_of(host, place_rank(host, {2, 8, 2, 8}, {}).cpus) == std::vector{1});
}

BOOST_AUTO_TEST_CASE(shared_pages_prefer_the_nodes_without_being_bound_to_them,
                     *boost::unit_test::precondition(numa_policies)) {
  constexpr std::size_t size = 1 << 16;
  void* const pages =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  BOOST_TEST_REQUIRE(pages != MAP_FAILED);
  const detail::topology host = *detail::read_topology();
  BOOST_TEST(policy_at(pages) == MPOL_DEFAULT);
  prefer_nodes(host, nodes_of(host, {host.allowed.front()}),
               {static_cast<std::byte*>(pages), size});
  const int policy = policy_at(pages);
  BOOST_TEST((policy == MPOL_PREFERRED || policy == MPOL_PREFERRED_MANY), policy);
  ::munmap(pages, size);
}

BOOST_AUTO_TEST_CASE(the_limit_is_the_lowest_of_the_host_and_every_cgroup_above) {
  const scratch_folder root;
  const std::filesystem::path groups = root.path() / "sys/fs/cgroup";
  const auto host = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  BOOST_TEST(detail::memory_limit_bytes(root.path()) == host);

  write_line(root.path() / "proc/self/cgroup", "0::/job/step");
  write_line(groups / "job/step/memory.max", "max");
  BOOST_TEST(detail::memory_limit_bytes(root.path()) == host);
  write_line(groups / "job/memory.max", "5000000");
  BOOST_TEST(detail::memory_limit_bytes(root.path()) == 5'000'000U);

  write_line(root.path() / "proc/self/cgroup", "5:cpu:/other\n4:memory:/outside/box\n0::/");
  write_line(groups / "memory/memory.limit_in_bytes", "9223372036854771712");
  BOOST_TEST(detail::memory_limit_bytes(root.path()) == host);
  write_line(groups / "memory/memory.limit_in_bytes", "7000000");
  BOOST_TEST(detail::memory_limit_bytes(root.path()) == 7'000'000U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
