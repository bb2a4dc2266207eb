#include "rdma_check.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <set>

namespace odeon::command {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t least_lock_limit = std::uint64_t{64} << 20;

/// Empty for a file that is missing or unreadable, as an unused entry of a GID table is.
std::string line_in(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream{file}, line);
  return line;
}

std::set<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator{folder, absent}, fs::directory_iterator{}};
}

rdma_finding explain_no_device(const fs::path& root) {
  for (const fs::path& device : entries_of(root / "sys/bus/pci/devices")) {
    // PCI has two classes for InfiniBand controllers.
    const std::string kind = line_in(device / "class");
    if (kind.starts_with("0x0207") || kind.starts_with("0x0c06"))
      return {
          "device",
          fmt::format("no RDMA device, but an InfiniBand card at {}", device.filename().native()),
          "load its driver, as with modprobe mlx5_ib, and look for errors in dmesg"};
  }
  return {"device", "no RDMA device, so jobs across hosts use tcp",
          "if this host has a card, load its driver, as with modprobe mlx5_ib"};
}

std::string remedy_for_port(std::string_view state, std::string_view physical, bool is_roce) {
  if (is_roce) return "check the cable, and bring its Ethernet interface up with ip link set";
  if (state.ends_with("INIT") || state.ends_with("ARMED"))
    return "the link is up but no subnet manager has set it up: start opensm, or the switch's";
  if (physical.ends_with("Disabled")) return "enable the port with ibportstate";
  return "check the cable and the switch's port; ibstat shows the link";
}

/// The IPoIB interfaces of an InfiniBand port, or the Ethernet ones of a RoCE port.
std::set<std::string> interfaces_of(const fs::path& card, const fs::path& port) {
  std::set<std::string> names{line_in(card / "parent")};
  for (const fs::path& entry : entries_of(port / "gid_attrs/ndevs")) names.insert(line_in(entry));
  // Interfaces count ports from 0, and the card from 1.
  for (const fs::path& each : entries_of(card / "device/net"))
    if (std::to_string(std::strtol(line_in(each / "dev_port").c_str(), nullptr, 10) + 1) ==
        port.filename())
      names.insert(each.filename());
  names.erase("");
  return names;
}

rdma_finding check_port(const rdma_host& host, const fs::path& card, const fs::path& port) {
  std::string name = fmt::format("{}/{}", card.filename().native(), port.filename().native());
  const bool is_roce = line_in(port / "link_layer") == "Ethernet";
  const std::string state = line_in(port / "state");
  if (state != "4: ACTIVE")
    return {std::move(name), fmt::format("port down, in state {}", state),
            remedy_for_port(state, line_in(port / "phys_state"), is_roce)};

  const std::set<std::string> interfaces = interfaces_of(card, port);
  for (const std::string& each : interfaces) {
    const auto known = host.addresses.find(each);
    if (known == host.addresses.end()) continue;
    // Every interface that is up has a link-local address, which libfabric cannot use.
    for (const std::string& address : known->second)
      if (!address.starts_with("fe80:"))
        return {std::move(name), fmt::format("active, {}, {} on {}",
                                             is_roce ? "RoCE" : "InfiniBand", address, each)};
  }
  std::string trouble = fmt::format("active, but no {} address, which ofi:verbs needs to connect",
                                    is_roce ? "RoCE" : "IPoIB");
  if (interfaces.empty() && !is_roce)
    return {std::move(name), std::move(trouble),
            "modprobe ib_ipoib, then give the new interface an IP address"};
  return {std::move(name), std::move(trouble),
          fmt::format("ip address add ADDRESS/PREFIX dev {0} && ip link set {0} up",
                      interfaces.empty() ? "INTERFACE" : *interfaces.begin())};
}

rdma_finding check_lock_limit(std::uint64_t bytes) {
  if (bytes == RLIM_INFINITY) return {"lock limit", "unlimited"};
  if (bytes >= least_lock_limit) return {"lock limit", fmt::format("{} MiB", bytes >> 20)};
  return {"lock limit",
          fmt::format("too low: ulimit -l is {} KiB, and ofi:verbs needs {} MiB", bytes >> 10,
                      least_lock_limit >> 20),
          "set memlock to unlimited in /etc/security/limits.conf, or LimitMEMLOCK=infinity in the "
          "systemd unit of the service or of slurmd"};
}

}  // namespace

std::vector<rdma_finding> check_rdma(const rdma_host& host) {
  std::vector<rdma_finding> found;
  for (const fs::path& card : entries_of(host.root / "sys/class/infiniband"))
    for (const fs::path& port : entries_of(card / "ports"))
      found.push_back(check_port(host, card, port));

  const std::set<fs::path> nodes = entries_of(host.root / "dev/infiniband");
  const auto has_node = [&](std::string_view name) {
    return std::ranges::any_of(
        nodes, [&](const fs::path& each) { return each.filename().native().starts_with(name); });
  };
  if (found.empty())
    found.push_back(explain_no_device(host.root));
  else if (!has_node("uverbs") || !has_node("rdma_cm"))
    found.push_back({"device files", "/dev/infiniband lacks uverbs or rdma_cm",
                     "modprobe -a ib_uverbs rdma_ucm; give a container /dev/infiniband"});
  found.push_back(check_lock_limit(host.lock_limit_bytes));
  return found;
}

}  // namespace odeon::command
