#pragma once

#include <fmt/format.h>

#include "odeon/fabric/in_quotes.hpp"
#include "odeon/scenario.hpp"

namespace odeon::scenario {

/// Finds what a `cast` has. An unknown name throws `errc::invalid_argument`.
class roles {
 public:
  explicit roles(const cast& own) noexcept : own_{own} {}

  [[nodiscard]] const auto& actor(const std::string& name) const {
    return find(own_.actors_, "actor", name);
  }
  [[nodiscard]] const auto& value_maker(const std::string& name) const {
    return find(own_.values_, "value", name);
  }
  [[nodiscard]] const application& app(const std::string& name) const {
    return find(own_.applications_, "application", name);
  }

 private:
  template <class T>
  static const T& find(const std::map<std::string, T>& all, const char* kind,
                       const std::string& name) {
    if (const auto found = all.find(name); found != all.end()) return found->second;
    std::string known;
    for (const auto& [other, role] : all) known += (known.empty() ? "; it has " : ", ") + other;
    throw error{errc::invalid_argument,
                fmt::format("this program has no {} {}{}", kind, fabric::in_quotes(name),
                            known.empty() ? "; odeon_add_scenario builds one that has" : known)};
  }

  const cast& own_;
};

}  // namespace odeon::scenario
