#include "protocols/channels/control.hpp"

#include <array>

namespace odeon::qos::detail {
namespace {

/// Above an `open` with all the attributes that a registry allows.
constexpr std::size_t largest_control_message = 8192;

/// A peer's text may end up in an error's, and on a terminal.
std::string printable(std::string_view text) {
  std::string shown{text};
  for (char& letter : shown)
    if (letter < ' ' || letter > '~') letter = '?';
  return shown;
}

void encode(const control_message& told, wire_writer& out) {
  out.fixed(static_cast<std::uint8_t>(told.what));
  out.varint(told.to);
  out.varint(told.from);
  out.varint(told.amount);
  if (told.what == control_message::kind::refuse) out.text(told.reason);
  if (told.what != control_message::kind::open) return;
  out.varint(told.purpose);
  out.text(told.settings.type);
  for (const auto& [name, value] : told.settings.values) {
    out.text(name);
    out.fixed(value);
  }
}

control_message decode(wire_reader in) {
  using enum control_message::kind;
  control_message heard{static_cast<control_message::kind>(in.fixed<std::uint8_t>()), in.varint(),
                        in.varint(), in.varint()};
  if (heard.what < open || heard.what > tally) reject("a control message is of no known kind");
  if ((heard.what == open || heard.what == accept) &&
      (heard.from == 0 || heard.from > channel_record::largest_channel))
    reject("a channel has an impossible number");
  if (heard.what == refuse) heard.reason = printable(in.text());
  if (heard.what == open) {
    heard.purpose = in.varint();
    heard.settings.type = printable(in.text());
    while (!in.empty()) {
      std::string name = printable(in.text());
      if (!heard.settings.values.emplace(std::move(name), in.fixed<std::int64_t>()).second)
        reject("an attribute is given twice");
    }
  }
  if (!in.empty()) reject("a control message is too long");
  return heard;
}

}  // namespace

// The halves of these two types keep no reference to their settings.
control_line::control_line(const registry& types, const channel_set_options& path,
                           fabric::buffer_pool& pool)
    : component_pair{*types.find(path.has_stream ? "noop" : "ack"), ack{}, path, pool,
                     largest_control_message},
      pool_{pool} {}

void control_line::send(const control_message& told) {
  std::array<std::byte, largest_control_message> room;  // NOLINT(*-member-init): it is written.
  wire_writer out{room};
  encode(told, out);
  outgoing_.push(pool_.copy(fabric::bytes{room}.first(out.size())));
}

std::optional<control_message> control_line::take() {
  if (incoming_.empty()) return std::nullopt;
  const fabric::buffer oldest = std::move(incoming_.front());
  incoming_.pop();
  return decode(wire_reader{oldest.view()});
}

bool control_line::can_hand_over() const noexcept {
  return waiting_ != outgoing_.next() && sending().has_room(outgoing_[waiting_].size());
}

void control_line::write(wire_writer& frame, time_point now) {
  write_answer(frame, now);
  do {
    for (; can_hand_over(); ++waiting_) sending().take({waiting_, 0, outgoing_[waiting_].view()});
  } while (data_due() <= now && write_data(frame, now));
}

time_point control_line::due() const noexcept {
  return can_hand_over() ? at_once : std::min(answer_due(), data_due());
}

void control_line::completed(std::uint64_t /*id*/) {
  outgoing_.front() = {};
  outgoing_.pop();
}

void control_line::failed(std::uint64_t /*id*/, const error& /*cause*/) {
  odeon::detail::panic("a control message is never given up");
}

void control_line::deliver(std::uint64_t /*label*/, fabric::buffer&& payload,
                           std::uint64_t /*receipt*/) {
  incoming_.push(std::move(payload));
}

}  // namespace odeon::qos::detail
