#include "two_cores.hpp"

#include <hwloc.h>

#include <cerrno>
#include <memory>
#include <new>
#include <stdexcept>
#include <system_error>

namespace bench {
namespace {

using cpu_set = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

cpu_set no_cpus() {
  cpu_set cpus{hwloc_bitmap_alloc(), hwloc_bitmap_free};
  if (!cpus) throw std::bad_alloc{};
  return cpus;
}

void check(int status) {
  if (status != 0) throw std::system_error{errno, std::generic_category(), "binding to two cores"};
}

}  // namespace

void confine_to_two_cores() {
  hwloc_topology_t machine = nullptr;
  check(hwloc_topology_init(&machine));
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner{
      machine, hwloc_topology_destroy};
  check(hwloc_topology_load(machine));
  const cpu_set allowed = no_cpus();
  check(hwloc_get_cpubind(machine, allowed.get(), 0));

  const cpu_set chosen = no_cpus();
  const cpu_set thread = no_cpus();
  for (hwloc_obj_t core = hwloc_get_obj_by_type(machine, HWLOC_OBJ_CORE, 0);
       core != nullptr && hwloc_bitmap_weight(chosen.get()) < 2; core = core->next_cousin) {
    check(hwloc_bitmap_and(thread.get(), core->cpuset, allowed.get()));
    check(hwloc_bitmap_singlify(thread.get()));
    check(hwloc_bitmap_or(chosen.get(), chosen.get(), thread.get()));
  }
  if (hwloc_bitmap_weight(chosen.get()) < 2) {
    throw std::runtime_error{"the benchmarks need two cores, and this process may use only one"};
  }
  check(hwloc_set_cpubind(machine, chosen.get(), 0));
}

}  // namespace bench
