#pragma once

#include <caf/error.hpp>
#include <type_traits>

namespace odeon::detail {

/// The base of an inspector that only looks at a value. To `inspect` it seems to be saving.
struct saving_inspector {
  using result_type = caf::error;
  static constexpr bool reads_state = true;
  static constexpr bool writes_state = false;
  using is_saving = std::true_type;
  using is_loading = std::false_type;
};

}  // namespace odeon::detail
