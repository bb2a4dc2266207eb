#include "protocols/ack/ack_receiver.hpp"
#include "protocols/ack/ack_sender.hpp"
#include "protocols/built_in.hpp"

namespace odeon::qos::detail {
namespace {

ack_settings ack_settings_of(const half_context& context) {
  const auto& values = context.settings.values;
  return {.window = static_cast<std::size_t>(values.at("window")),
          .window_bytes = static_cast<std::size_t>(values.at("window_bytes")),
          .retries = values.at("retries"),
          .after_handler = values.at("after_handler") != 0,
          .is_reliable = context.is_reliable};
}

}  // namespace

component ack_component() {
  const ack preset;
  return {.type = "ack",
          .rules = {{"window", 1, largest_window, preset.window},
                    {"window_bytes", 1, std::int64_t{1} << 36, preset.window_bytes},
                    {"retries", ack::unlimited, 1'000'000, preset.retries},
                    {"after_handler", 0, 1, 0}},
          .repairs_loss = true,
          .make_sender =
              [](const half_context& context) {
                return std::make_unique<ack_sender>(ack_settings_of(context), context.results);
              },
          .make_receiver =
              [](const half_context& context) {
                return std::make_unique<ack_receiver>(ack_settings_of(context), context.results,
                                                      context.pool, context.max_message);
              }};
}

}  // namespace odeon::qos::detail
