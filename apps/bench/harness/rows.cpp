// To add a row: give each side a workload in ../sides, and list the row in `single_rows`.

#include "rows.hpp"

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "files.hpp"
#include "genome.hpp"
#include "mpi_settings.hpp"

namespace bench {
namespace {

using words = std::vector<std::string>;

/// A side's commands by the names of their settings. None, if it is not installed.
using variants = std::vector<std::pair<std::string, command>>;
using side = std::function<variants(const programs&)>;

side fabric(const words& arguments) {
  return [=](const programs& at) -> variants {
    return {{"", command{{at.side("fabric")}}.with(arguments)}};
  };
}

side runtime(const std::string& workload, const words& options = {}, int ranks = 2,
             const words& arguments = {}) {
  return [=](const programs& at) -> variants {
    return {
        {"default settings",
         at.odeon_run(ranks).with(options).with({at.side("runtime"), workload}).with(arguments)}};
  };
}

/// On `ofi:udp`, in a network namespace of its own whose loopback has Ethernet's MTU, and in which
/// nftables drops that share of the datagrams each way.
side lossy(const std::string& workload, int percent) {
  const std::string script = R"(PATH=$PATH:/usr/sbin:/sbin
ip link set lo mtu 1500 up && nft "add table ip lossy;
  add chain ip lossy arrivals { type filter hook input priority 0; };
  add rule ip lossy arrivals ip protocol udp numgen random mod 100 < $0 drop" && exec "$@")";
  return [=](const programs& at) -> variants {
    const command job = runtime(workload, {"--transport", "ofi:udp"})(at).at(0).second;
    const command network{{"unshare", "--user", "--map-root-user", "--net", "sh", "-c", script,
                           std::to_string(percent)},
                          job.environment};
    return {{"the same rule at 0%", network.with(job.words)}};
  };
}

side mpi(const std::string& workload, const std::vector<settings>& choices) {
  return [=](const programs& at) {
    variants found;
    for (const settings& choice : choices)
      if (has_mpi(at, choice)) found.emplace_back(choice.name, mpi_job(at, choice, workload));
    return found;
  };
}

/// A baseline that starts its own processes.
side standalone(const std::string& name, const std::string& workload,
                const std::vector<settings>& choices) {
  return [=](const programs& at) {
    variants found;
    if (!installed(at.side(name))) return found;
    for (const settings& choice : choices) {
      const command program{{at.side(name), workload}, choice.environment};
      found.emplace_back(choice.name, program.with(choice.options));
    }
    return found;
  };
}

/// A contest between programs that print their figures.
auto versus(const side& ours, const side& baseline) {
  return [=](const programs& at, metric kind) {
    const auto figure_of = [kind](const command& program) -> trial {
      return [=] { return parse_figures(run_checked(program).out, {kind.unit})[0]; };
    };
    contest sides{figure_of(ours(at).at(0).second), {}};
    for (const auto& [name, program] : baseline(at)) {
      sides.baselines.push_back({name, figure_of(program)});
    }
    return sides;
  };
}

side caf_io(const std::string& workload) {
  const std::string one_worker = "--scheduler.max-threads=1";
  const std::string decode_in_place = "--middleman.workers=0";
  return standalone(
      "caf", workload,
      {{"two workers", {"--scheduler.max-threads=2", decode_in_place}},
       {"one stealing worker", {one_worker, decode_in_place}},
       {"one sharing worker", {one_worker, decode_in_place, "--scheduler.policy=sharing"}}});
}

side caf_scheduler(const std::string& workload) {
  const std::string two_workers = "--scheduler.max-threads=2";
  return standalone("caf", workload,
                    {{"work stealing", {two_workers}},
                     {"work sharing", {two_workers, "--scheduler.policy=sharing"}}});
}

auto versus_hdf5(const std::string& pattern, const std::vector<hdf5_mode>& modes) {
  return [=](const programs& at, metric) { return io_contest(at, pattern, modes); };
}

variants kv(const programs& at) {
  return {{"", {{at.side("kv"), at.tool("odeon-kv")}}}};
}

/// The one that `./dev` has unpacked into the build, or else an installed one.
variants redis(const programs& at) {
  std::string server = at.tool("../redis/usr/bin/redis-server");
  if (!installed(server)) server = "redis-server";
  if (!installed(at.side("redis")) || !installed(server)) return {};
  return {{"a client that sleeps", {{at.side("redis"), "sleeping", server}}},
          {"a client that spins", {{at.side("redis"), "spinning", server}}}};
}

/// Whole runs of odeon-particles, which must all end alike.
contest rebalancing(const programs& at, metric) {
  const command job = at.odeon_run(2).with({at.tool("odeon-particles"), "--steps", "30"});
  const auto timed = [first = std::make_shared<std::string>()](const command& program) -> trial {
    return [=] {
      const outcome ended = run_checked(program);
      if (first->empty()) *first = ended.out;
      if (ended.out != *first)
        throw std::runtime_error{"wrong result: the particles end elsewhere"};
      return ended.seconds;
    };
  };
  return {timed(job), {{"--rebalance 0", timed(job.with({"--rebalance", "0"}))}}};
}

/// Each crowd of actors on two workers, against CAF's scheduler and against one worker.
void add_actor_families(std::vector<row>& rows) {
  constexpr std::array crowds{"fan-in", "ring", "tree", "chatter", "clients"};
  const auto on = [](const char* workers, const char* crowd) {
    return runtime(crowd, {"--workers", workers}, 1);
  };
  for (const char* crowd : crowds)
    rows.push_back({std::string{"actor-"} + crowd, million_per_second, 1.4, "CAF scheduler",
                    versus(on("2", crowd), caf_scheduler(crowd)), "actor-workloads"});
  for (const char* crowd : crowds)
    rows.push_back({std::string{"second-worker-"} + crowd, million_per_second, 0.9, "one worker",
                    versus(on("2", crowd), on("1", crowd)), "second-worker"});
}

void add_loop_family(std::vector<row>& rows) {
  for (const std::string kind : {"for", "reduce"}) {
    for (std::string size = "1000"; size.size() <= 8; size += '0') {
      const std::vector<settings> ways{
          {"OpenMP", {size, "openmp"}, {"OMP_PROC_BIND=true", "OMP_WAIT_POLICY=active"}},
          {"oneTBB", {size, "auto"}},
          {"oneTBB, static", {size, "static"}}};
      const std::string workload = "loop-" + kind;
      rows.push_back({workload + "-1e" + std::to_string(size.size() - 1), microseconds, 0.95,
                      "oneTBB or OpenMP",
                      versus(runtime(workload, {"--workers", "2"}, 1, {size}),
                             standalone("threads", workload, ways)),
                      "loops"});
    }
  }
}

std::vector<row> single_rows() {
  const words tcp{"--transport", default_tcp};
  const std::vector<settings> on_shm = mpi_on_shm();
  const side mpi_latency = mpi("latency", on_shm);
  // libfabric's psm libraries would otherwise take over the signals that end a program.
  const side libfabric =
      standalone("libfabric", "latency", {{"tcp", {}, {"IPATH_NO_BACKTRACE=1"}}});
  const hdf5_mode romio_collective{"romio321", "collective"};
  const hdf5_mode romio{"romio321", "independent"};
  const hdf5_mode ompio{"ompio", "independent"};
  return {
      {"fabric-latency", microseconds, 1.5, "MPI", versus(fabric({"latency", "shm"}), mpi_latency)},
      {"fabric-latency-tcp", microseconds, 0.9, "libfabric",
       versus(fabric({"latency", "ofi:tcp"}), libfabric)},
      {"fabric-bandwidth", gigabytes_per_second, 1.3, "MPI",
       versus(fabric({"bandwidth", "shm"}), mpi("bandwidth", mpi_for_large_data()))},
      {"rpc-latency", microseconds, 1.3, "MPI", versus(runtime("rpc-latency"), mpi_latency)},
      {"post-rate", million_per_second, 8, "MPI",
       versus(runtime("post-rate"), mpi("rate", on_shm))},
      {"post-rate-tcp", million_per_second, 50, "MPI",
       versus(runtime("post-rate", tcp), mpi("rate", mpi_on_tcp()))},
      {"post-scatter", million_per_second, 0.35, "MPI",
       versus(runtime("post-scatter"), mpi("post-scatter", on_shm))},
      {"rpc-scatter", million_per_second, 0.2, "MPI",
       versus(runtime("rpc-scatter"), mpi("rpc-scatter", on_shm))},
      {"actor-latency", microseconds, 0.4, "MPI", versus(runtime("actor-latency"), mpi_latency)},
      {"actor-latency-tcp", microseconds, 8, "CAF I/O",
       versus(runtime("actor-latency", tcp), caf_io("tcp-latency"))},
      {"actor-rate-tcp", million_per_second, 15, "CAF I/O",
       versus(runtime("actor-rate", tcp), caf_io("tcp-rate"))},
      {"actor-local", microseconds, 1.5, "CAF scheduler",
       versus(runtime("actor-latency", {"--workers", "2"}, 1), caf_scheduler("local-latency"))},
      {"kmer", seconds, 3, "Jellyfish",
       [](const programs& at, metric) { return kmer_contest(at); }},
      {"persona-rate", million_per_second, 10, "CAF messages",
       versus(runtime("persona-rate", {"--workers", "1"}, 1), caf_scheduler("local-rate"))},
      {"put-latency", microseconds, 1.0, "MPI",
       versus(runtime("put-latency"), mpi("put", {one_sided("sm"), one_sided("rdma")}))},
      {"put-bandwidth", gigabytes_per_second, 0.9, "memcpy",
       versus(runtime("put-bandwidth"), standalone("memcpy", "bandwidth", {{"glibc"}}))},
      {"allreduce", microseconds, 1.3, "MPI",
       versus(runtime("allreduce"), mpi("allreduce", on_shm))},
      {"channel-ack", million_per_second, 0.8, "no-op channel",
       versus(runtime("ack-rate"), runtime("noop-rate"))},
      {"channel-loss", million_per_second, 0.6, "no loss",
       versus(lossy("ack-rate", 1), lossy("ack-rate", 0))},
      {"transfer", gigabytes_per_second, 1.2, "MPI",
       versus(runtime("transfer"), mpi("transfer", mpi_for_large_data()))},
      {"rpc-beside-bulk", microseconds, 0.05, "the rpc alone",
       versus(runtime("rpc-beside-bulk"), runtime("rpc-alone"))},
      // OMPIO is as fast here, and collective calls are four times slower.
      {"io-records", mebibytes_per_second, 5, "parallel HDF5", versus_hdf5("records", {romio})},
      {"io-strided", mebibytes_per_second, 1.2, "parallel HDF5",
       versus_hdf5("strided", {romio_collective})},
      {"io-blocks", mebibytes_per_second, 1.2, "parallel HDF5",
       versus_hdf5("blocks", {romio_collective})},
      {"io-contiguous", mebibytes_per_second, 0.9, "parallel HDF5",
       versus_hdf5("contiguous", {romio, ompio, romio_collective})},
      {"uts", seconds, 1.8, "serial loop",
       versus(runtime("uts"), standalone("serial", "uts", {{"one core"}}))},
      {"task-grain", microseconds, 1.0, "MPI",
       versus(runtime("task-grain"), mpi("task-grain", on_shm))},
      {"fork-join", seconds, 1.3, "oneTBB",
       versus(runtime("fork-join", {"--workers", "2"}, 1),
              standalone("threads", "fork-join",
                         {{"task_group", {"group"}}, {"parallel_invoke", {"invoke"}}}))},
      {"cg", microseconds, 1.0, "MPI", versus(runtime("cg"), mpi("cg", mpi_for_large_data()))},
      {"kv-tcp", million_per_second, 1.5, "Redis", versus(kv, redis)},
      {"rebalance", seconds, 1.5, "no rebalancing", rebalancing},
  };
}

}  // namespace

std::vector<row> all_rows() {
  std::vector<row> rows = single_rows();
  add_actor_families(rows);
  add_loop_family(rows);
  return rows;
}

}  // namespace bench
