#include "files.hpp"

#include "scratch_folder.hpp"

namespace bench {
namespace {

command odeons_side(const programs& at, const std::string& pattern) {
  return at.odeon_run(2).with({at.side("io"), pattern});
}

trial writing(const command& side) {
  return [=] {
    const scratch_folder folder;
    return parse_figures(run_checked(side.with({"256", folder.path("u.h5")})).out, {"MiB/s"})[0];
  };
}

}  // namespace

contest io_contest(const programs& at, const std::string& pattern,
                   const std::vector<hdf5_mode>& modes) {
  contest sides{writing(odeons_side(at, pattern)), {}};
  if (!installed(at.side("hdf5")) || !installed("mpirun")) return sides;
  for (const auto& [io, transfer] : modes)
    sides.baselines.push_back(
        {std::string{io}.append(", ").append(transfer),
         writing(mpirun(2).with({"--mca", "pml", "ob1", "--mca", "btl", "self,vader", "--mca", "io",
                                 io, at.side("hdf5"), pattern, transfer}))});
  return sides;
}

io_figures write_records(const programs& at, int mebibytes) {
  const scratch_folder folder;
  const command job =
      odeons_side(at, "records").with({std::to_string(mebibytes), folder.path("u.h5"), "memory"});
  const std::vector<double> figures = parse_figures(run_checked(job).out, {"MiB/s", "MiB"});
  return {mebibytes / figures[0], figures[1]};
}

}  // namespace bench
