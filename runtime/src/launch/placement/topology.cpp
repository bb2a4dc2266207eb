#include "odeon/runtime/detail/launch/topology.hpp"

#include <hwloc.h>
#include <sys/single_threaded.h>

#include <cstdlib>
#include <memory>
#include <new>

#include <set>
#include "launch/placement/start_hwloc.hpp"
#include "odeon/fabric/detail/base/posix.hpp"

namespace odeon::detail {
namespace {

using topology_handle = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using bitmap_handle = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

/// hwloc's plugins find GPUs and displays. Loading them brings in X11, OpenCL and libxml2, which
/// takes longer than all the rest of starting a rank. Only the environment can turn them off, and
/// that may be changed only while there is one thread.
topology_handle create_without_plugins() {
  constexpr const char* variable = "HWLOC_PLUGINS_PATH";
  const bool hide = __libc_single_threaded != 0 && std::getenv(variable) == nullptr;
  if (hide) ::setenv(variable, "", 0);
  hwloc_topology_t created = nullptr;
  const int status = hwloc_topology_init(&created);
  if (hide) ::unsetenv(variable);
  return {status == 0 ? created : nullptr, hwloc_topology_destroy};
}

/// Caches and the rest would cost several more file reads for every CPU.
bool load_without_caches(hwloc_topology_t host, unsigned long more_flags = 0) {
  const unsigned long flags = more_flags | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING |
                              HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                              HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
  return hwloc_topology_set_cache_types_filter(host, HWLOC_TYPE_FILTER_KEEP_NONE) == 0 &&
         hwloc_topology_set_flags(host, flags) == 0 && hwloc_topology_load(host) == 0;
}

cpu_list to_list(hwloc_const_bitmap_t set) {
  cpu_list cpus;
  for (int cpu = hwloc_bitmap_first(set); cpu != -1; cpu = hwloc_bitmap_next(set, cpu))
    cpus.push_back(cpu);
  return cpus;
}

bitmap_handle to_bitmap(const std::vector<int>& members) {
  bitmap_handle set{hwloc_bitmap_alloc(), hwloc_bitmap_free};
  if (!set) throw std::bad_alloc{};
  for (const int each : members)
    if (hwloc_bitmap_set(set.get(), static_cast<unsigned>(each)) != 0) throw std::bad_alloc{};
  return set;
}

std::string model_of(hwloc_topology_t host) {
  hwloc_obj_t package = hwloc_get_obj_by_type(host, HWLOC_OBJ_PACKAGE, 0);
  const char* name = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : nullptr;
  return name ? name : "unknown";
}

std::vector<cpu_list> surroundings_of(hwloc_topology_t host, const std::string& name) {
  std::vector<cpu_list> parts;
  for (hwloc_obj_t device = hwloc_get_next_osdev(host, nullptr); device != nullptr;
       device = hwloc_get_next_osdev(host, device)) {
    if (device->attr->osdev.type != HWLOC_OBJ_OSDEV_OPENFABRICS || device->name == nullptr ||
        device->name != name)
      continue;
    // hwloc hangs a device that is on no bus from the root, as if it were near every CPU.
    if (device->parent->parent == nullptr) continue;
    for (hwloc_obj_t part = hwloc_get_non_io_ancestor_obj(host, device); part; part = part->parent)
      parts.push_back(to_list(part->cpuset));
  }
  return parts;
}

}  // namespace

std::shared_ptr<void> start_hwloc() {
  return create_without_plugins();
}

result<topology> read_topology() {
  topology_handle owner = create_without_plugins();
  hwloc_topology_t host = owner.get();
  const bitmap_handle bound = to_bitmap({});
  if (!host || !load_without_caches(host) ||
      hwloc_get_cpubind(host, bound.get(), HWLOC_CPUBIND_THREAD) != 0 ||
      hwloc_bitmap_and(bound.get(), bound.get(), hwloc_topology_get_allowed_cpuset(host)) != 0)
    return system_failure("hwloc cannot read this host's topology");

  topology found{.model = model_of(host),
                 .packages = hwloc_get_nbobjs_by_type(host, HWLOC_OBJ_PACKAGE),
                 .numa_nodes = hwloc_get_nbobjs_by_type(host, HWLOC_OBJ_NUMANODE),
                 .cores = {},
                 .allowed = to_list(bound.get()),
                 .source = std::move(owner)};
  // A host that reports no cores has one for each CPU.
  const int depth = hwloc_get_type_or_below_depth(host, HWLOC_OBJ_CORE);
  for (hwloc_obj_t core = hwloc_get_obj_by_depth(host, depth, 0); core; core = core->next_cousin)
    found.cores.push_back(to_list(core->cpuset));
  return found;
}

std::vector<nic> locate_nics(const std::vector<std::string>& names) {
  topology_handle host{nullptr, hwloc_topology_destroy};
  if (names.size() > 1) host = create_without_plugins();
  // A cgroup would otherwise hide the CPUs that a NIC is near.
  const bool loaded =
      host &&
      hwloc_topology_set_io_types_filter(host.get(), HWLOC_TYPE_FILTER_KEEP_IMPORTANT) == 0 &&
      load_without_caches(host.get(), HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  std::vector<nic> nics;
  nics.reserve(names.size());
  for (const std::string& name : names)
    nics.push_back({name, loaded ? surroundings_of(host.get(), name) : std::vector<cpu_list>{}});
  return nics;
}

std::vector<std::vector<int>> by_nearness(const topology& host, const std::vector<cpu_list>& sets) {
  const auto shared_depth = [&](const cpu_list& one, cpu_list both) {
    if (one.empty() || both.empty()) return 0;
    both.insert(both.end(), one.begin(), one.end());
    const hwloc_obj* part = hwloc_get_obj_covering_cpuset(host.source.get(), to_bitmap(both).get());
    return part != nullptr ? part->depth : 0;
  };
  std::vector<std::vector<int>> orders(sets.size());
  for (std::size_t own = 0; own < sets.size(); ++own) {
    std::set<std::pair<int, std::size_t>> ranked;
    for (std::size_t step = 1; step < sets.size(); ++step)
      ranked.emplace(-shared_depth(sets[own], sets[(own + step) % sets.size()]), step);
    for (const auto& [distance, step] : ranked)
      orders[own].push_back(static_cast<int>((own + step) % sets.size()));
  }
  return orders;
}

std::vector<int> nodes_of(const topology& host, const cpu_list& cpus) {
  const bitmap_handle nodes = to_bitmap({});
  if (hwloc_cpuset_to_nodeset(host.source.get(), to_bitmap(cpus).get(), nodes.get()) != 0)
    throw std::bad_alloc{};
  return to_list(nodes.get());
}

void prefer_nodes(const topology& host, const std::vector<int>& nodes, std::span<std::byte> pages) {
  // Without HWLOC_MEMBIND_STRICT, binding is Linux's preference.
  hwloc_set_area_membind(host.source.get(), pages.data(), pages.size(), to_bitmap(nodes).get(),
                         HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_BYNODESET);
}

}  // namespace odeon::detail
