#include "site/staging_buffer.hpp"

namespace odeon::io::detail {

staged_place place_in(const arrival& message) {
  const auto place = message.leading<staged_place>();
  if (place.size == 0 || place.size > place.start.size())
    odeon::detail::reader::reject("a fragment leaves its staging buffer");
  return place;
}

staging_buffer::~staging_buffer() {
  // After a failure an aggregator may still be reading, and must find nothing else there.
  if (memory_ && empty()) rt_.deallocate(memory_);
}

std::optional<global_ptr<std::byte>> staging_buffer::take(std::uint64_t size,
                                                          std::uint64_t capacity) {
  if (!std::exchange(has_tried_, true)) {
    // Without it, fragments travel as messages.
    const auto made = odeon::detail::attempt<global_ptr<std::byte>>(
        [&] { return rt_.allocate<std::byte>(capacity); });
    if (made) memory_ = *made;
  }
  std::uint64_t offset = 0;
  for (auto next = taken_.begin(); next != taken_.end() && next->first < offset + size; ++next)
    offset = next->first + next->second.size();
  if (offset + size > memory_.size()) return std::nullopt;
  taken_.emplace(offset, file_.charge(size));
  return memory_ + offset;
}

void staging_buffer::give_back(const global_ptr<std::byte>& place) {
  if (taken_.erase(static_cast<std::uint64_t>(place - memory_)) == 0)
    odeon::detail::reader::reject("a fragment is taken that was not in the staging buffer");
}

}  // namespace odeon::io::detail
