#include "hdf5/text_heap.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "odeon/fabric/error.hpp"

namespace odeon::io::detail {

bool is_heap(std::span<const std::byte> start) {
  constexpr std::size_t smallest = 4096;
  return start.size() >= smallest && std::memcmp(start.data(), "GCOL\1", 5) == 0;
}

void refuse_damaged_heap(backing& file, std::uint64_t address, std::size_t length_size) {
  // The heap and each of its objects start with eight bytes and a length, and are padded to eight.
  const auto padded = [](std::uint64_t size) { return (size + 7) & ~std::uint64_t{7}; };
  const std::uint64_t header_size = padded(8 + length_size);
  std::array<std::byte, 16> header{};
  const auto length_at = [&](std::uint64_t at) {
    file.read(at, header);
    std::uint64_t length = 0;
    std::memcpy(&length, &header[8], std::min(length_size, sizeof length));
    return length;
  };
  const auto require = [](bool holds) {
    if (!holds) throw error{errc::malformed, "the heap that holds the file's texts is damaged"};
  };

  const std::uint64_t size = length_at(address);
  require(size >= header_size && size <= file.size() - address);
  for (std::uint64_t left = size - header_size; left >= header_size;) {
    const std::uint64_t length = length_at(address + size - left);
    // The object with the number 0 is the free room, whose length counts its header.
    const bool is_free = header[0] == std::byte{} && header[1] == std::byte{};
    const std::uint64_t taken = is_free ? length : header_size + padded(length);
    require(length <= left && taken <= left && taken > 0);
    left -= taken;
  }
}

}  // namespace odeon::io::detail
