#include "odeon/actors/detail/codec/wire.hpp"

#include <fmt/format.h>

#include <array>
#include <functional>

#include "odeon/actors/detail/codec/caf_values.hpp"
#include "odeon/qos/detail/engine/short_writer.hpp"

namespace odeon::detail {

[[gnu::noinline]] void writer::throw_too_large() const {
  throw error{errc::too_large,
              fmt::format("the message is larger than {}, which is {} bytes", size_setting(peer()),
                          limit_ + (extras_ ? extras_->attached_bytes : 0))};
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
  if (extras_) {
    std::erase_if(extras_->further_pins, undo);
    for (auto& ranges = extras_->ranges; !ranges.empty() && ranges.back().start >= size;
         ranges.pop_back()) {
      extras_->attached_bytes -= ranges.back().sent.elements.size();
      limit_ += ranges.back().sent.elements.size();
    }
  }
  if (undo(first_pin_)) first_pin_.end = 0;
  out_.resize(start_ + size);
}

[[gnu::noinline]] void writer::note_further_pin(const pin& further) {
  own_extras().further_pins.push_back(further);
}

writer::extras& writer::own_extras() {
  if (!extras_) extras_ = std::make_unique<extras>();
  return *extras_;
}

bool writer::try_attach(fabric::bytes elements, const container_type& type, const void* container) {
  if (!takes_attachments_) return false;
  if (elements.size() >= limit_ - written()) throw_too_large();
  attached_range range{
      written(),
      {.container_tag = type.identity.hash_code(), .elements = elements, .owner = {}},
      &type,
      nullptr};
  // Any other container may be shared, or a temporary of an `inspect` function.
  const bool is_given =
      source_ != nullptr && std::less_equal<const void*>{}(source_->given.data(), container) &&
      std::less<const void*>{}(container, source_->given.data() + source_->given.size());
  if (is_given) {
    range.given = container;
  } else if (source_ != nullptr && source_->loan != nullptr) {
    range.sent.owner = *source_->loan;
  } else {
    const auto copy = std::make_shared<fabric::buffer>();
    copy->resize(elements.size());
    copy_memory(copy->data(), elements.data(), elements.size());
    range.sent.elements = copy->view();
    range.sent.owner = copy;
  }
  write_byte(0);
  own_extras().ranges.push_back(std::move(range));
  extras_->attached_bytes += elements.size();
  limit_ -= elements.size();
  return true;
}

attachment_list writer::take_attachments() {
  for (const attached_range& each : extras_->ranges) {
    if (each.given == nullptr) continue;
    if (const fabric::bytes now = each.type->view(each.given);
        now.data() != each.sent.elements.data() || now.size() != each.sent.elements.size())
      throw error{
          errc::misuse,
          "an inspect function has changed a large member of a moved value after saving it"};
  }
  attachment_list all;
  all.reserve(extras_->ranges.size());
  // They share one owner, since an `inspect` function may name a container twice.
  std::shared_ptr<std::vector<std::shared_ptr<void>>> taken;
  for (attached_range& each : extras_->ranges) {
    if (each.given != nullptr) {
      if (!taken) taken = std::make_shared<std::vector<std::shared_ptr<void>>>();
      taken->emplace_back(each.type->take(const_cast<void*>(each.given)), each.type->destroy);
      each.sent.owner = taken;
    }
    each.sent.place = written() - each.start;
    all.push_back(std::move(each.sent));
  }
  extras_->ranges.clear();
  return all;
}

}  // namespace odeon::detail
