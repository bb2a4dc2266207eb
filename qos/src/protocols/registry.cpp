#include "odeon/qos/registry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "protocols/built_in.hpp"

namespace odeon::qos {
namespace {

/// With these, every request to open a channel fits a control message.
constexpr std::size_t longest_attribute_name = 64;
constexpr std::size_t most_rules = 64;

/// Their limits keep sums of times and of bytes far from overflow.
std::vector<attribute_rule> common_rules() {
  const noop preset;
  return {{"priority", 0, 7, preset.priority},
          {"deadline", 0, std::int64_t{1} << 60, preset.deadline.count()},
          {"rate", 0, std::int64_t{1} << 50, preset.rate},
          {"credit", 1, std::int64_t{1} << 36, preset.credit},
          {"queue", 1, std::int64_t{1} << 50, preset.queue}};
}

bool is_name(std::string_view text) noexcept {
  return !text.empty() && text.size() <= longest_attribute_name &&
         std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter <= '~'; });
}

std::string names_in(const auto& items, auto name_of) {
  std::string names;
  for (const auto& each : items) names.append(names.empty() ? "" : ", ").append(name_of(each));
  return names;
}

}  // namespace

registry::registry() {
  add(detail::noop_component()).value();
  add(detail::ack_component()).value();
}

result<> registry::add(component added) {
  const auto invalid = [&](std::string_view why) {
    return error{errc::invalid_argument, fmt::format("QoS type '{}': {}", added.type, why)};
  };
  if (!is_name(added.type)) return invalid("a name is 1 to 64 visible ASCII characters");
  if (components_.contains(added.type)) return invalid("it is already registered");
  if (!added.make_sender || !added.make_receiver) return invalid("it needs both of its halves");
  if (added.rules.size() > most_rules) return invalid("it has more than 64 attributes");
  for (const attribute_rule& rule : added.rules) {
    if (!is_name(rule.name)) return invalid("a name is 1 to 64 visible ASCII characters");
    if (std::ranges::count(added.rules, rule.name, &attribute_rule::name) > 1 ||
        std::ranges::count(common_rules(), rule.name, &attribute_rule::name) != 0)
      return invalid(fmt::format("it already has an attribute '{}'", rule.name));
    if (rule.preset < rule.min || rule.preset > rule.max)
      return invalid(fmt::format("the default of '{}' is out of its range", rule.name));
  }
  std::string type = added.type;
  components_.emplace(std::move(type), std::move(added));
  return {};
}

const component* registry::find(std::string_view type) const noexcept {
  const auto found = components_.find(type);
  return found != components_.end() ? &found->second : nullptr;
}

result<attributes> registry::check(attributes wanted) const {
  const component* const chosen = find(wanted.type);
  if (chosen == nullptr) {
    return error{errc::invalid_argument,
                 fmt::format("unknown QoS type '{}': expected one of {}", wanted.type,
                             names_in(components_, [](const auto& each) { return each.first; }))};
  }
  std::vector<attribute_rule> rules = common_rules();
  rules.insert(rules.begin(), chosen->rules.begin(), chosen->rules.end());
  for (const auto& [name, value] : wanted.values) {
    const auto rule = std::ranges::find(rules, name, &attribute_rule::name);
    if (rule == rules.end()) {
      return error{errc::invalid_argument,
                   fmt::format("QoS type '{}' has no attribute '{}': it has {}", wanted.type, name,
                               names_in(rules, [](const auto& each) { return each.name; }))};
    }
    if (value < rule->min || value > rule->max) {
      return error{errc::invalid_argument,
                   fmt::format("QoS attribute '{}' is from {} to {}, and not {}", name, rule->min,
                               rule->max, value)};
    }
  }
  for (const attribute_rule& rule : rules) wanted.values.emplace(rule.name, rule.preset);
  return wanted;
}

}  // namespace odeon::qos
