#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

/// Files that describe hardware which this machine need not have.
namespace odeon::test {

inline void write_line(const std::filesystem::path& path, std::string_view line) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream{path} << line << '\n';
}

/// A device's folder as in `/sys/class/infiniband`.
inline void mock_card(const std::filesystem::path& nic, std::string_view link_layer = "InfiniBand",
                      std::string_view state = "4: ACTIVE") {
  write_line(nic / "node_type", "1: CA");
  write_line(nic / "ports/1/link_layer", link_layer);
  write_line(nic / "ports/1/state", state);
}

/// hwloc's XML for two packages, each of two NUMA nodes, each of two cores. NIC `mock_N` is
/// plugged into node `node_of_card[N]`, and `soft` is on no bus.
inline std::string mock_topology(const std::vector<unsigned>& node_of_card) {
  const auto object = [](std::string_view type, unsigned index, unsigned cpus, unsigned nodes,
                         const std::string& inside = {}, std::string_view more = {}) {
    return fmt::format(R"(<object type="{0}" os_index="{1}" cpuset="{2:#x}" )"
                       R"(complete_cpuset="{2:#x}" nodeset="{3:#x}" complete_nodeset="{3:#x}" {4}>)"
                       "\n{5}</object>\n",
                       type, index, cpus, nodes, more, inside);
  };
  const auto device = [](const std::string& name) {
    return fmt::format("<object type=\"OSDev\" name=\"{}\" osdev_type=\"3\"/>\n", name);
  };
  const auto group = [&](unsigned node) {
    std::string inside = object("NUMANode", node, 3U << 2 * node, 1U << node);
    for (const unsigned cpu : {2 * node, 2 * node + 1})
      inside +=
          object("Core", cpu, 1U << cpu, 1U << node, object("PU", cpu, 1U << cpu, 1U << node));
    for (std::size_t nic = 0; nic < node_of_card.size(); ++nic)
      if (node_of_card[nic] == node)
        inside += fmt::format(R"(<object type="PCIDev" pci_busid="0000:{:02x}:00.0" )"
                              R"(pci_type="0207 [15b3:101b] [15b3:0007] 00">)"
                              "\n{}</object>\n",
                              nic + 1, device(fmt::format("mock_{}", nic)));
    return object("Group", node, 3U << 2 * node, 1U << node, inside);
  };
  return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<topology version=\"2.0\">\n" +
         object("Machine", 0, 0xff, 0xf,
                object("Package", 0, 0x0f, 0x3, group(0) + group(1)) +
                    object("Package", 1, 0xf0, 0xc, group(2) + group(3)) + device("soft"),
                R"(allowed_cpuset="0xff" allowed_nodeset="0xf")") +
         "</topology>\n";
}

}  // namespace odeon::test
