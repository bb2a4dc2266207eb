#include "transports/datagram/fragments.hpp"

#include <algorithm>
#include <cstring>

namespace odeon::fabric::datagram {

std::optional<unreliable_message> reassembly::add(bytes fragment, buffer_pool& pool) {
  fragment_header header;
  if (fragment.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, fragment.data(), sizeof header);
  const bytes part = fragment.subspan(sizeof header);
  if (header.size > largest_unreliable_message || header.index >= header.count) return std::nullopt;
  const std::size_t start = header.index * header.part_size();
  if (start >= header.size || part.size() != std::min(header.part_size(), header.size - start))
    return std::nullopt;

  auto found = std::ranges::find(unfinished_, header.number,
                                 [](const unfinished& each) { return each.shape.number; });
  if (found == unfinished_.end()) {
    if (unfinished_.size() == most_unfinished) unfinished_.erase(unfinished_.begin());
    found = unfinished_.insert(unfinished_.end(), {header, pool.take(header.size),
                                                   std::vector<bool>(header.count), header.count});
  }
  if (found->shape.size != header.size || found->shape.count != header.count ||
      found->has[header.index])
    return std::nullopt;
  found->has[header.index] = true;
  std::ranges::copy(part, found->data.data() + start);
  if (--found->missing != 0) return std::nullopt;
  unreliable_message whole{found->shape.label, std::move(found->data)};
  unfinished_.erase(found);
  return whole;
}

}  // namespace odeon::fabric::datagram
