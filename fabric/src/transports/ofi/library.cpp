#include "transports/ofi/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rdma/fi_errno.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <new>
#include <set>
#include <string>

#include "base/system.hpp"

namespace odeon::fabric::ofi {
namespace {

constexpr const char* file_name = "libfabric.so.1";
constexpr std::uint32_t api_version = FI_VERSION(1, 11);

void set_default(const char* name, const char* value) {
  ::setenv(name, value, /*replace=*/0);
}

/// Only soft-RoCE devices have a parent interface.
bool has_soft_roce() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const fs::directory_entry& device : fs::directory_iterator{"/sys/class/infiniband", ignored})
    if (fs::exists(device.path() / "parent", ignored)) return true;
  return false;
}

/// libfabric takes these settings from nowhere but the environment.
void set_defaults(std::string_view provider) {
  // Or the PSM libraries take over SIGINT, SIGTERM, SIGSEGV and SIGABRT as they load.
  set_default("IPATH_NO_BACKTRACE", "1");
  set_default("HFI_NO_BACKTRACE", "1");
  // In microseconds. A first message otherwise waits 10 ms for the receiver to accept it.
  set_default("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000");
  // A cache keeps memory registered after its region has gone, and watches `munmap` to find out
  // when its pages go stale.
  set_default("FI_MR_CACHE_MAX_COUNT", "0");
  set_default("FI_MR_CACHE_MONITOR", "disabled");
  if (provider.starts_with("verbs")) {
    // One receive queue for all peers, so that locked memory does not grow with their number.
    // Without it, rxm 1.17 crashes when it closes a connection that has an unread message.
    set_default("FI_OFI_RXM_USE_SRX", "1");
    set_default("FI_OFI_RXM_MSG_RX_SIZE", "512");
    // rxm asks for a queue of up to 256 entries for each of this many peers. Soft-RoCE has 32767.
    if (has_soft_roce()) set_default("FI_UNIVERSE_SIZE", "127");
  }
  if (provider != "tcp" && provider != "tcp;ofi_rxm") return;
  // Over TCP, rxm moves bytes straight between our buffers and the socket. So a whole packet can
  // go without a rendezvous, and rxm's own buffers, 85 MiB by default, can be few and small.
  set_default("FI_OFI_RXM_EAGER_LIMIT", "65536");
  set_default("FI_OFI_RXM_BUFFER_SIZE", "1024");
  set_default("FI_OFI_RXM_MSG_RX_SIZE", "128");
  set_default("FI_OFI_RXM_MSG_TX_SIZE", "32");
}

/// By version, since each version of a function has its own layout of `fi_info`.
template <class Function>
bool resolve(void* handle, const char* name, const char* version, Function& function) {
  function = reinterpret_cast<Function>(::dlvsym(handle, name, version));
  return function != nullptr;
}

/// What we need, and every demand of the verbs provider and its like that we meet.
owned_info make_hints(const library& api, std::string_view provider, std::uint64_t caps,
                      fi_ep_type type) {
  owned_info hints{api.dupinfo(nullptr), api.freeinfo};
  if (!hints) throw std::bad_alloc{};
  hints->caps = caps;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = type;
  if (type == FI_EP_RDM) hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  hints->fabric_attr->prov_name = ::strndup(provider.data(), provider.size());
  if (hints->fabric_attr->prov_name == nullptr) throw std::bad_alloc{};
  return hints;
}

std::string_view device_of(const fi_info& offer) noexcept {
  const bool is_named = offer.nic != nullptr && offer.nic->device_attr != nullptr &&
                        offer.nic->device_attr->name != nullptr;
  return is_named ? offer.nic->device_attr->name : "";
}

}  // namespace

result<library> library::load(std::string_view provider) {
  set_defaults(provider);
  library api;
  // It stays loaded: its providers keep threads and hooks that do not survive unloading.
  api.handle_.reset(::dlopen(file_name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE));
  void* const handle = api.handle_.get();
  if (handle == nullptr || !resolve(handle, "fi_getinfo", "FABRIC_1.3", api.getinfo) ||
      !resolve(handle, "fi_dupinfo", "FABRIC_1.3", api.dupinfo) ||
      !resolve(handle, "fi_freeinfo", "FABRIC_1.3", api.freeinfo) ||
      !resolve(handle, "fi_fabric", "FABRIC_1.1", api.fabric) ||
      !resolve(handle, "fi_strerror", "FABRIC_1.0", api.strerror)) {
    const char* const why = ::dlerror();
    return error{errc::unavailable,
                 fmt::format("cannot load libfabric: {}", why != nullptr ? why : file_name)};
  }
  return api;
}

error library::failure(std::string_view call, long code) const {
  if (code == -FI_EMFILE) return system_failure(call, EMFILE);
  return {errc::unavailable, fmt::format("{}: {}", call, strerror(static_cast<int>(-code)))};
}

void library::unload::operator()(void* handle) const noexcept {
  ::dlclose(handle);
}

result<owned_info> find_provider(const library& api, std::string_view provider,
                                 std::string_view interface, fi_ep_type type) {
  fi_info* first = nullptr;
  const auto ask = [&](std::uint64_t caps) {
    return api.getinfo(api_version, nullptr, nullptr, 0,
                       make_hints(api, provider, caps, type).get(), &first);
  };
  int code = ask(FI_MSG | FI_RMA);
  if (code == -FI_ENODATA) code = ask(FI_MSG);
  const owned_info offers{first, api.freeinfo};
  if (code != 0 && code != -FI_ENODATA) return api.failure("fi_getinfo", code);

  std::set<std::string_view> interfaces;
  for (const fi_info* offer = first; offer != nullptr; offer = offer->next) {
    // rxd advertises reliable messages over datagrams, but does not keep the promise.
    if (offer->ep_attr->protocol == FI_PROTO_RXD) continue;
    const char* const name = offer->domain_attr->name != nullptr ? offer->domain_attr->name : "";
    if (interface.empty() || interface == name || interface == device_of(*offer)) {
      owned_info chosen{api.dupinfo(offer), api.freeinfo};
      if (!chosen) throw std::bad_alloc{};
      return chosen;
    }
    interfaces.insert(name);
  }
  if (interfaces.empty()) {
    return error{errc::unavailable,
                 fmt::format("libfabric has no provider '{}' with {} on this host", provider,
                             type == FI_EP_RDM ? "reliable messages" : "datagrams")};
  }
  return error{errc::invalid_argument, fmt::format("there is no interface '{}', only {}", interface,
                                                   fmt::join(interfaces, ", "))};
}

}  // namespace odeon::fabric::ofi
