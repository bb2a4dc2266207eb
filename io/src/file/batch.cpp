#include "file/batch.hpp"

#include <algorithm>

#include "odeon/personas/detail/execution/executor.hpp"

namespace odeon::io::detail {

void batch::add_same(const selection& chosen, const operand& data, bool leads) {
  writes_.supersede(chosen.axes());
  if (!leads) return same_elsewhere_.add({chosen.axes(), nullptr, data.type});
  add(same_, chosen, data);
}

void batch::overtake(const selection& chosen, const operand& data) {
  writes_.supersede(chosen.axes());
  // The rank that writes these cannot know of it, so it is made again behind them.
  const auto is_overtaken = [&](const request_list* list) {
    return !list->empty() && list->overlaps(chosen.axes());
  };
  if (std::ranges::any_of(std::array{&same_, &same_elsewhere_}, is_overtaken))
    add_write(chosen, {data.elements, data.size, data.type, data.owner != nullptr, data.owner});
}

void batch::land(const result<>& outcome) const {
  written->land(outcome);
  read->land(outcome);
}

void batch::add(request_list& list, const selection& chosen, const operand& data) {
  auto* const memory = static_cast<std::byte*>(const_cast<void*>(data.elements));
  if (data.owner) owners_.push_back(data.owner);
  borrows_ |= data.is_lent && !data.owner && &list != &reads_;
  if (data.is_lent && !data.owner) keep_callers_frames();
  if (data.is_lent) return list.add({chosen.axes(), memory, data.type});
  std::byte* const copy = allocate(chosen.elements() * size_of(data.type), size_of(data.type));
  chosen.gather(memory, copy, data.type);
  selection packed = chosen;
  packed.pack();
  list.add({packed.axes(), copy, data.type});
}

void batch::keep_callers_frames() {
  std::shared_ptr<void> frames = odeon::detail::borrow_from_caller();
  // Those of one actor compare equal, and one of them is enough.
  if (frames && (frames_.empty() || frames_.back() != frames)) frames_.push_back(std::move(frames));
}

std::byte* batch::allocate(std::size_t size, std::size_t alignment) {
  constexpr std::size_t smallest_block = 4 << 10;
  constexpr std::size_t largest_block = 8 << 20;
  // Every block is a multiple of any alignment.
  free_ = free_.last(free_.size() / alignment * alignment);
  if (free_.size() < size) {
    block_size_ = std::clamp(2 * block_size_, smallest_block, largest_block);
    const std::size_t room = std::max(block_size_, divide_up(size, 8) * 8);
    auto block = std::make_unique_for_overwrite<std::byte[]>(room);
    const std::span fresh{block.get(), room};
    owners_.emplace_back(std::move(block));
    free_ = fresh;
  }
  return std::exchange(free_, free_.subspan(size)).data();
}

}  // namespace odeon::io::detail
