#include "transports/ofi/interface.hpp"

#include <rdma/fabric.h>

#include <algorithm>
#include <cstring>

#include "transports/tcp/interfaces.hpp"

namespace odeon::fabric::ofi {

std::string interface_of(bytes name) {
  std::uint32_t format = 0;
  if (name.size() < sizeof format) return {};
  std::memcpy(&format, name.data(), sizeof format);
  if (format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6) return {};
  const bytes named = name.subspan(sizeof format);
  tcp::socket_address address;
  std::memcpy(&address.storage, named.data(), std::min(named.size(), sizeof address.storage));
  return tcp::interface_of(address);
}

}  // namespace odeon::fabric::ofi
