#pragma once

// Operations, their outcomes and changes all travel as records in one string, so that a message of
// many costs one allocation.

#include <cstdint>
#include <cstring>
#include <odeon/fabric/error.hpp>
#include <string>
#include <string_view>

namespace kv {

inline constexpr std::size_t longest_key = 1024;
/// With the rest of its message, it fits the default of the setting `client_message`.
inline constexpr std::size_t longest_value = std::size_t{60} << 20;
/// A message takes no further value once it has this many bytes.
inline constexpr std::size_t full_message = std::size_t{1} << 20;
inline constexpr std::size_t most_operations = 4096;

enum class code : char {
  put,
  get,
  del,
  // The outcomes.
  done,
  missing,
  lost,   ///< The key is not there, but may have been before both copies of its shard were lost.
  later,  ///< The answer had no room for this value.
};

struct record {
  code what = code::done;
  std::string_view key{};
  std::string_view value{};
};

/// Throws unless the store takes a key and a value of those sizes.
inline void check_sizes(std::size_t key, std::size_t value) {
  if (key == 0) throw odeon::error{odeon::errc::invalid_argument, "the key is empty"};
  if (key > longest_key)
    throw odeon::error{odeon::errc::too_large,
                       "the key is longer than " + std::to_string(longest_key) + " bytes"};
  if (value > longest_value)
    throw odeon::error{odeon::errc::too_large,
                       "the value is larger than " + std::to_string(longest_value >> 20) + " MiB"};
}

struct record_head {
  std::uint32_t value_size;
  std::uint16_t key_size;
  code what;
  char unused = 0;
};

inline void append(std::string& records, const record& next) {
  const record_head head{static_cast<std::uint32_t>(next.value.size()),
                         static_cast<std::uint16_t>(next.key.size()), next.what};
  records.append(reinterpret_cast<const char*>(&head), sizeof head);
  records.append(next.key).append(next.value);
}

/// Removes the first record, which then points into the same text. Throws if it is cut short.
inline record take_record(std::string_view& records) {
  record_head head{};
  if (records.size() >= sizeof head) std::memcpy(&head, records.data(), sizeof head);
  const std::size_t size = sizeof head + head.key_size + head.value_size;
  if (records.size() < size) throw odeon::error{odeon::errc::malformed, "a record is cut short"};
  const char* key = records.data() + sizeof head;
  records.remove_prefix(size);
  return {head.what, {key, head.key_size}, {key + head.key_size, head.value_size}};
}

}  // namespace kv
