#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <odeon/io.hpp>
#include <span>
#include <string>
#include <vector>

/// What a file should hold, in the words of describe.py.
namespace odeon::test {

inline std::string dataset_entry(std::string_view name, const io::extents& shape,
                                 const std::vector<double>& elements) {
  const auto bytes = std::as_bytes(std::span{elements});
  return fmt::format("{}[{}]={:08x}", name, fmt::join(shape, ","),
                     crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

inline std::string description(std::vector<std::string> entries) {
  std::ranges::sort(entries);
  return fmt::format("{}", fmt::join(entries, " "));
}

}  // namespace odeon::test
