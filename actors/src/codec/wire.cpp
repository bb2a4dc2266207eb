#include "odeon/actors/detail/codec/wire.hpp"

#include <fmt/format.h>

#include <array>

#include "odeon/actors/detail/codec/caf_values.hpp"
#include "odeon/qos/detail/engine/short_writer.hpp"

namespace odeon::detail {

[[gnu::noinline]] void writer::throw_too_large() const {
  throw error{errc::too_large, fmt::format("the message is larger than {}, which is {} bytes",
                                           size_setting(peer()), limit_)};
}

[[gnu::noinline]] void writer::write_byte_slowly(std::uint8_t byte) {
  write(&byte, 1);
}

void writer::write_long_size(std::uint64_t size) {
  std::array<std::byte, short_writer::largest_size> aside{};
  const bool is_in_place = has_room(aside.size());
  std::byte* const start = is_in_place ? out_.data() + out_.size() : aside.data();
  short_writer digits{start};
  digits.write_size(size);
  const auto count = static_cast<std::size_t>(digits.next - start);
  is_in_place ? out_.resize(out_.size() + count) : write(start, count);
}

[[gnu::noinline]] void writer::truncate(std::size_t size) {
  const auto undo = [&](const pin& each) {
    if (each.end > size) handles().unwrite(peer(), each.rank, each.id);
    return each.end > size;
  };
  if (further_pins_) std::erase_if(*further_pins_, undo);
  if (undo(first_pin_)) first_pin_.end = 0;
  out_.resize(start_ + size);
}

[[gnu::noinline]] void writer::note_further_pin(const pin& further) {
  if (!further_pins_) further_pins_ = std::make_unique<std::vector<pin>>();
  further_pins_->push_back(further);
}

}  // namespace odeon::detail
