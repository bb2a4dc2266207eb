#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace odeon::command {

/// What decides whether `ofi:verbs` can work on a host.
struct rdma_host {
  /// Holds `sys` and `dev`.
  std::filesystem::path root = "/";
  /// Of the interfaces that are up.
  std::map<std::string, std::vector<std::string>> addresses;
  std::uint64_t lock_limit_bytes = 0;
};

struct rdma_finding {
  std::string subject;
  std::string state;
  std::string remedy{};  ///< Empty if nothing is wrong.
};

/// One finding for each port, one for the lock limit, and any for what is missing.
std::vector<rdma_finding> check_rdma(const rdma_host& host);

}  // namespace odeon::command
