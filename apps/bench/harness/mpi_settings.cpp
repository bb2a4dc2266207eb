#include "mpi_settings.hpp"

namespace bench {

settings ob1(const std::string& transport) {
  return {"Open MPI's ob1 on " + transport,
          {"--mca", "pml", "ob1", "--mca", "btl", "self," + transport}};
}

settings ob1_copying() {
  settings copying = ob1("vader");
  copying.name += ", two copies";
  copying.environment = {"OMPI_MCA_btl_vader_single_copy_mechanism=none"};
  return copying;
}

/// Unless told to take any device, Open MPI uses UCX only with an InfiniBand card.
settings ucx(const std::string& transport) {
  return {
      "Open MPI's UCX on " + transport,
      {"--mca", "pml", "ucx", "--mca", "btl", "self"},
      {"OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any", "UCX_TLS=self," + transport}};
}

settings one_sided(const std::string& component) {
  settings chosen = ob1("vader");
  chosen.name = "Open MPI's osc " + component;
  chosen.options.insert(chosen.options.end(), {"--mca", "osc", component});
  return chosen;
}

settings mpich(const std::string& transport) {
  return {"MPICH on " + transport, {}, {"UCX_TLS=self," + transport, "UCX_NET_DEVICES=lo"}, true};
}

std::vector<settings> mpi_on_shm() {
  return {ob1("vader"), ucx("sm"), mpich("sm")};
}

std::vector<settings> mpi_for_large_data() {
  std::vector<settings> choices = mpi_on_shm();
  choices.push_back(ob1_copying());
  return choices;
}

std::vector<settings> mpi_on_tcp() {
  return {ob1("tcp"), ucx("tcp"), mpich("tcp")};
}

bool has_mpi(const programs& at, const settings& chosen) {
  return chosen.is_mpich ? installed(at.side("mpich")) && installed("mpiexec.mpich")
                         : installed(at.side("mpi")) && installed("mpirun");
}

command mpi_job(const programs& at, const settings& chosen, const std::string& workload,
                int ranks) {
  const command hydra{
      {"mpiexec.mpich", "-n", std::to_string(ranks), "-launcher", "fork", "-iface", "lo"}};
  command job = chosen.is_mpich
                    ? hydra.with({at.side("mpich"), workload})
                    : mpirun(ranks).with(chosen.options).with({at.side("mpi"), workload});
  job.environment.insert(job.environment.end(), chosen.environment.begin(),
                         chosen.environment.end());
  return job;
}

}  // namespace bench
