#include "odeon/runtime/detail/dist_table.hpp"

#include <fmt/core.h>

#include "odeon/fabric/error.hpp"

namespace odeon::detail {

std::uint64_t dist_table::add(void* value, const std::type_info& type) {
  entries_.emplace(made_, entry{value, &type});
  on_added_();
  return made_++;
}

void dist_table::remove(std::uint64_t id) noexcept {
  entries_.erase(id);
  latest_ = {};
}

void* dist_table::look_up(std::uint64_t id, const std::type_info& type) {
  if (id >= made_) return nullptr;
  const auto found = entries_.find(id);
  if (found == entries_.end())
    throw error{errc::misuse, fmt::format("dist number {} is already destroyed there: quiesce "
                                          "before a dist goes out of scope",
                                          id)};
  if (*found->second.type != type)
    throw error{errc::misuse, fmt::format("dist number {} has another type there: every rank must "
                                          "make its dist objects in the same order",
                                          id)};
  latest_id_ = id;
  latest_ = {found->second.value, &type};
  return latest_.value;
}

}  // namespace odeon::detail
