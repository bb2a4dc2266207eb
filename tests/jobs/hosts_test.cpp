// Jobs across two hosts, which are network namespaces that reach nothing but each other.

#include "jobs.hpp"
#include "runtime/start/mock_host.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

words in_new_namespaces() {
  return {"unshare", "--user", "--map-root-user", "--net", "--mount"};
}

boost::test_tools::assertion_result namespaces(boost::unit_test::test_unit_id) {
  const outcome tried = run(words{"env"} + in_new_namespaces() +
                            words{"sh", "-c",
                                  "PATH=$PATH:/usr/sbin:/sbin; ip link add type veth && "
                                  "mount -t tmpfs none /sys/class"});
  boost::test_tools::assertion_result possible{tried.status == 0};
  possible.message() << "namespaces with a veth pair cannot be made here: " << tried.err;
  return possible;
}

outcome across_two_hosts(const scratch_folder& folder, const words& program) {
  return run(
      in_new_namespaces() +
      words{"sh", source_path("tests/jobs/two_hosts.sh"), folder.path(), program_path("odeon")} +
      program);
}

words shm_and_tcp() {
  return {"0: self tcp shm tcp; here 0 2", "1: tcp self tcp shm; here 1 3",
          "2: shm tcp self tcp; here 0 2", "3: tcp shm tcp self; here 1 3"};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(two_hosts, *boost::unit_test::precondition(namespaces))

BOOST_AUTO_TEST_CASE(shm_and_tcp_mix_and_each_host_is_a_team) {
  check_lines(across_two_hosts({}, {probe_path("embedded_probe"), "hosts"}), shm_and_tcp());
}

BOOST_AUTO_TEST_CASE(the_examples_run) {
  check_ending(across_two_hosts({}, {program_path("odeon-first")}), 0, "");
#if defined(WITH_HALO)
  check_lines(across_two_hosts({}, {"env", "OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive",
                                    program_path("odeon-halo")}),
              {"0 wrong cells"});
#endif
}

BOOST_AUTO_TEST_CASE(cards_that_do_not_open_leave_tcp_and_a_warning) {
  const scratch_folder folder;
  mock_card(folder.path() / "class/infiniband/mock_0");
  mock_card(folder.path() / "class/infiniband/mock_1");
  const outcome ended = across_two_hosts(folder, {probe_path("embedded_probe"), "hosts"});
  BOOST_TEST(ended.status == 0, ended);
  BOOST_TEST(sorted_lines(ended.out) == shm_and_tcp(), boost::test_tools::per_element());
  BOOST_TEST((contains(ended.err, "odeon: using tcp, because the card of rank 0 does not open") &&
              sorted_lines(ended.err).size() == 1),
             ended);
}

BOOST_AUTO_TEST_CASE(info_shows_each_ranks_card_and_dedicated_cpu) {
  const scratch_folder folder;
  mock_card(folder.path() / "class/infiniband/mock_0");
  mock_card(folder.path() / "class/infiniband/mock_1");
  const outcome ended =
      run(in_new_namespaces() +
          words{"sh", "-c", R"(mount --bind "$0/class" /sys/class && exec env "$@")", folder.path(),
                "HWLOC_XMLFILE=" + folder.write("host.xml", mock_topology({3, 0})),
                program_path("odeon"), "info", "-n", "2", "--workers", "1", "--scheduler",
                "dedicated"});
  BOOST_TEST(ended.out.ends_with("  scheduler: dedicated\n"
                                 "  rank 0 worker 0: CPU 0-2\n"
                                 "  rank 0 scheduler: CPU 3\n"
                                 "  rank 0 card: mock_1\n"
                                 "  rank 1 worker 0: CPU 4-6\n"
                                 "  rank 1 scheduler: CPU 7\n"
                                 "  rank 1 card: mock_0\n"),
             ended);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
