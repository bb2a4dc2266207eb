#include "transports/address.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

namespace odeon::fabric {
namespace {

/// The last byte is the version of the address and of every transport's wire format.
constexpr std::array magic{std::byte{'o'}, std::byte{'d'}, std::byte{'n'}, std::byte{2}};
constexpr std::size_t id_offset = magic.size();
constexpr std::size_t count_offset = id_offset + sizeof(endpoint_id);
constexpr std::size_t entries_offset = count_offset + 1;

void append_field(std::vector<std::byte>& out, bytes field) {
  odeon::detail::check(field.size() <= std::numeric_limits<std::uint8_t>::max(),
                       "a field of an address has a one-byte length");
  out.push_back(static_cast<std::byte>(field.size()));
  out.insert(out.end(), field.begin(), field.end());
}

std::optional<bytes> take_field(bytes& rest) noexcept {
  if (rest.empty()) return std::nullopt;
  const auto size = std::to_integer<std::size_t>(rest.front());
  if (size >= rest.size()) return std::nullopt;
  const bytes field = rest.subspan(1, size);
  rest = rest.subspan(1 + size);
  return field;
}

bool is_well_formed(bytes encoded) noexcept {
  if (encoded.size() < entries_offset || !std::ranges::equal(encoded.first(magic.size()), magic))
    return false;
  bytes rest = encoded.subspan(entries_offset);
  for (int fields = 2 * std::to_integer<int>(encoded[count_offset]); fields > 0; --fields)
    if (!take_field(rest)) return false;
  return rest.empty();
}

}  // namespace

std::vector<std::byte> encode_address(endpoint_id id,
                                      std::span<const std::unique_ptr<transport>> transports) {
  std::vector<std::byte> out(entries_offset);
  std::ranges::copy(magic, out.begin());
  std::memcpy(&out[id_offset], &id, sizeof id);
  out[count_offset] = static_cast<std::byte>(transports.size());
  for (const auto& each : transports) {
    append_field(out, std::as_bytes(std::span{each->name()}));
    append_field(out, each->contact());
  }
  return out;
}

result<address_view> address_view::parse(bytes encoded) {
  if (!is_well_formed(encoded))
    return error{errc::invalid_argument, "add_peer: not an address of this version of Odeon"};
  endpoint_id id = 0;
  std::memcpy(&id, &encoded[id_offset], sizeof id);
  return address_view{id, encoded.subspan(entries_offset)};
}

std::optional<bytes> address_view::contact(std::string_view transport_name) const noexcept {
  bytes rest = entries_;
  while (const auto name = take_field(rest)) {
    const auto contact = take_field(rest);
    if (std::ranges::equal(*name, std::as_bytes(std::span{transport_name}))) return contact;
  }
  return std::nullopt;
}

}  // namespace odeon::fabric
