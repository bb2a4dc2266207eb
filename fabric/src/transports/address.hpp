#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "transports/transport.hpp"

namespace odeon::fabric {

/// An endpoint's id, then the name and contact of each of its transports.
std::vector<std::byte> encode_address(endpoint_id id,
                                      std::span<const std::unique_ptr<transport>> transports);

/// A checked address. It borrows the bytes.
class address_view {
 public:
  static result<address_view> parse(bytes encoded);

  [[nodiscard]] endpoint_id id() const noexcept { return id_; }

  /// Nothing, if that endpoint lacks the transport.
  [[nodiscard]] std::optional<bytes> contact(std::string_view transport_name) const noexcept;

 private:
  address_view(endpoint_id id, bytes entries) noexcept : id_{id}, entries_{entries} {}

  endpoint_id id_;
  bytes entries_;
};

}  // namespace odeon::fabric
