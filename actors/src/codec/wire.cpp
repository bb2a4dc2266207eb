#include "odeon/actors/detail/wire.hpp"

#include <fmt/format.h>
#include <array>

#include "odeon/actors/detail/caf_values.hpp"
#include "odeon/personas/detail/guard.hpp"

namespace odeon::detail {

const char* size_setting(int peer) noexcept {
  return peer < first_external ? "max_message" : "the server's client_message";
}

handle_table& wire_end::handles() const {
  if (handles_ == nullptr) throw error{errc::misuse, "an actor handle travels only on a link"};
  return *handles_;
}

void wire_end::throw_too_deep() {
  throw error{errc::too_large, fmt::format("values are nested more than {} deep", max_nesting)};
}

void writer::throw_too_large() const {
  throw error{errc::too_large, fmt::format("the message is larger than {}, which is {} bytes",
                                           size_setting(peer()), limit_)};
}

void reader::throw_too_bulky() const {
  throw error{errc::too_large,
              fmt::format("the message's elements take more memory than {}, which is {} bytes",
                          size_setting(peer()), allowed_)};
}

void reader::reject(const char* reason) {
  throw error{errc::malformed, reason};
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

void writer::truncate(std::size_t size) {
  const auto undo = [&](const pin& each) {
    if (each.end > size) handles().unwrite(peer(), each.rank, each.id);
    return each.end > size;
  };
  if (further_pins_) std::erase_if(*further_pins_, undo);
  if (undo(first_pin_)) first_pin_.end = 0;
  out_.resize(start_ + size);
}

void writer::note_further_pin(const pin& further) {
  if (!further_pins_) further_pins_ = std::make_unique<std::vector<pin>>();
  further_pins_->push_back(further);
}

}  // namespace odeon::detail
