#pragma once

#include <rdma/fabric.h>

#include <memory>
#include <string_view>

#include "odeon/fabric/result.hpp"

namespace odeon::fabric::ofi {

/// libfabric, loaded at run time because that takes a third of a second. These are the only
/// functions that it exports to us: the rest of its API is inline calls through its objects.
class library {
 public:
  /// Also sets the defaults in the environment that `provider` needs.
  static result<library> load(std::string_view provider);

  /// For a negative return code of `call`.
  [[nodiscard]] error failure(std::string_view call, long code) const;

  decltype(&::fi_getinfo) getinfo = nullptr;
  decltype(&::fi_dupinfo) dupinfo = nullptr;
  decltype(&::fi_freeinfo) freeinfo = nullptr;
  decltype(&::fi_fabric) fabric = nullptr;
  decltype(&::fi_strerror) strerror = nullptr;

 private:
  struct unload {
    void operator()(void* handle) const noexcept;
  };

  std::unique_ptr<void, unload> handle_;
};

using owned_info = std::unique_ptr<fi_info, decltype(&::fi_freeinfo)>;

/// The provider's first endpoint of that type on the domain or device `interface`, or on any if
/// that is empty. It has RDMA if the provider does.
result<owned_info> find_provider(const library& api, std::string_view provider,
                                 std::string_view interface, fi_ep_type type = FI_EP_RDM);

}  // namespace odeon::fabric::ofi
