#include "calls/function_table.hpp"

#include <vector>

namespace odeon::detail {
namespace {

/// Functions are numbered in the order in which statics are initialised. Their types' names would
/// not do: lambdas in same-named static functions of two files have the same one.
struct function_table {
  std::vector<invoker> functions;
  std::vector<bool> is_for_poller;
  std::uint64_t hash = 0;
};

function_table& the_table() {
  static function_table filled_before_main;
  return filled_before_main;
}

}  // namespace

std::uint32_t register_function(invoker function, const std::type_info& identity) noexcept {
  function_table& table = the_table();
  const std::size_t kind = first_function_record + table.functions.size();
  check(kind <= qos::max_record_kind, "a program has fewer than 16 million remote functions");
  table.functions.push_back(function);
  table.is_for_poller.push_back(false);
  table.hash = table.hash * 31 + identity.hash_code();
  return static_cast<std::uint32_t>(kind);
}

std::uint32_t register_for_poller(invoker function, const std::type_info& identity) noexcept {
  const std::uint32_t kind = register_function(function, identity);
  the_table().is_for_poller.back() = true;
  return kind;
}

bool is_for_poller(std::size_t index) noexcept {
  return the_table().is_for_poller[index];
}

std::span<const invoker> registered_functions() noexcept {
  return the_table().functions;
}

std::uint64_t function_table_hash() noexcept {
  return the_table().hash;
}

}  // namespace odeon::detail
