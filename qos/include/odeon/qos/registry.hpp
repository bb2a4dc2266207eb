#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "odeon/fabric/result.hpp"
#include "odeon/qos/attributes.hpp"
#include "odeon/qos/component.hpp"

namespace odeon::qos {

/// The types of delivery that channels may be opened with. Any thread may read it while none adds.
class registry {
 public:
  /// It starts with `noop` and `ack`.
  registry();

  /// Fails with `errc::invalid_argument` if the type is taken, or the component is incomplete.
  result<> add(component added);

  /// Null, if there is none. What it points to never moves.
  [[nodiscard]] const component* find(std::string_view type) const noexcept;

  /// Fills in the defaults. Fails with `errc::invalid_argument`, and names what is wrong.
  result<attributes> check(attributes wanted) const;

 private:
  std::map<std::string, component, std::less<>> components_;
};

}  // namespace odeon::qos
