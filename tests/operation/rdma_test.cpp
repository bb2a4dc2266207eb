// What `odeon info` says of InfiniBand, on hosts that are folders.

#include <sys/resource.h>

#include "jobs/jobs.hpp"
#include "rdma_check.hpp"
#include "runtime/start/mock_host.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

/// A host on which all is well, until a test breaks it.
struct infiniband_host {
  infiniband_host() {
    mock_card(card);
    write_line(card / "device/net/ib0/dev_port", "0");
    write_line(folder.path() / "dev/infiniband/uverbs0", "");
    write_line(folder.path() / "dev/infiniband/rdma_cm", "");
  }

  [[nodiscard]] words troubles() const {
    words found;
    for (const command::rdma_finding& each : command::check_rdma(host))
      if (!each.remedy.empty())
        found.push_back(fmt::format("{}: {}: {}", each.subject, each.state, each.remedy));
    return found;
  }

  void check_trouble(std::string_view state, std::string_view remedy) const {
    const words found = troubles();
    BOOST_TEST_REQUIRE(found.size() == 1U);
    BOOST_TEST((contains(found[0], state) && contains(found[0], remedy)), found[0]);
  }

  scratch_folder folder;
  std::filesystem::path card = folder.path() / "sys/class/infiniband/mlx5_0";
  command::rdma_host host{folder.path(), {{"ib0", {"fe80::1%ib0", "192.0.2.1"}}}, RLIM_INFINITY};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(rdma_troubles, infiniband_host)

BOOST_AUTO_TEST_CASE(a_sound_host_has_none) {
  BOOST_TEST(troubles().empty());
  BOOST_TEST(command::check_rdma(host).at(0).state == "active, InfiniBand, 192.0.2.1 on ib0");
}

BOOST_AUTO_TEST_CASE(no_device_or_no_driver) {
  std::filesystem::remove_all(folder.path() / "sys/class");
  check_trouble("no RDMA device, so jobs across hosts use tcp", "modprobe");
  write_line(folder.path() / "sys/bus/pci/devices/0000:3b:00.0/class", "0x020700");
  check_trouble("an InfiniBand card at 0000:3b:00.0", "load its driver");
}

BOOST_AUTO_TEST_CASE(no_device_files) {
  std::filesystem::remove(folder.path() / "dev/infiniband/rdma_cm");
  check_trouble("/dev/infiniband lacks", "rdma_ucm");
}

BOOST_AUTO_TEST_CASE(a_port_that_is_down_gets_the_remedy_for_its_state) {
  mock_card(card, "InfiniBand", "1: DOWN");
  check_trouble("mlx5_0/1: port down", "cable");
  write_line(card / "ports/1/phys_state", "3: Disabled");
  check_trouble("port down", "ibportstate");
  mock_card(card, "InfiniBand", "2: INIT");
  check_trouble("INIT", "subnet manager");
  mock_card(card, "Ethernet", "1: DOWN");
  check_trouble("port down", "ip link set");
}

BOOST_AUTO_TEST_CASE(no_ipoib_address_or_interface) {
  host.addresses = {{"ib0", {"fe80::1%ib0"}}, {"eth0", {"192.0.2.1"}}};
  check_trouble("no IPoIB address", "dev ib0");
  std::filesystem::remove_all(card / "device");
  check_trouble("no IPoIB address", "modprobe ib_ipoib");
}

BOOST_AUTO_TEST_CASE(each_port_needs_an_address_of_its_own) {
  std::filesystem::copy(card / "ports/1", card / "ports/2");
  write_line(card / "device/net/ib1/dev_port", "1");
  check_trouble("mlx5_0/2: active, but no IPoIB address", "dev ib1");
}

BOOST_AUTO_TEST_CASE(a_roce_address_may_be_on_a_vlan) {
  mock_card(card, "Ethernet");
  host.addresses = {{"ib0.7", {"192.0.2.1"}}};
  check_trouble("no RoCE address", "ip address add");
  write_line(card / "ports/1/gid_attrs/ndevs/2", "ib0.7");
  BOOST_TEST(troubles().empty());
}

BOOST_AUTO_TEST_CASE(a_low_lock_limit) {
  host.lock_limit_bytes = 64 << 20;
  BOOST_TEST(troubles().empty());
  host.lock_limit_bytes = 8 << 20;
  check_trouble("ulimit -l is 8192 KiB", "LimitMEMLOCK=infinity");
}

BOOST_AUTO_TEST_CASE(info_prints_them) {
  const outcome ended =
      run({"sh", "-c", "ulimit -l 16 && exec \"$0\" info", program_path("odeon")});
  check_ending(ended, 0, "");
  BOOST_TEST(contains(ended.out, "lock limit    too low: ulimit -l is 16 KiB"), ended);
  BOOST_TEST(contains(ended.out, "remedy: set memlock"), ended);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
