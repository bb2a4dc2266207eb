#include "odeon/runtime/memory.hpp"

#include <fmt/format.h>

#include "memory/global_memory.hpp"

namespace odeon::detail {

global_address memory_operations::allocate_bytes(std::size_t count, std::size_t size,
                                                 std::size_t alignment) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes))
    throw error{errc::out_of_memory,
                fmt::format("allocate: {} elements of {} bytes are too many", count, size)};
  global_address address = memory_->heap.allocate(bytes, alignment);
  address.rank = actors_->rank();
  return address;
}

void memory_operations::deallocate_bytes(const global_address& allocation) {
  if (allocation.key.id == 0) return;
  if (allocation.rank != actors_->rank())
    throw error{errc::invalid_argument,
                fmt::format("deallocate: the memory belongs to rank {}", allocation.rank)};
  if (!memory_->heap.deallocate(allocation))
    throw error{errc::invalid_argument,
                "deallocate: allocate did not give this pointer, or it is already free"};
}

std::pair<std::shared_ptr<void>, global_address> memory_operations::register_bytes(
    std::span<std::byte> buffer) {
  auto made =
      std::make_unique<fabric::region>(actors_->net().endpoint().register_memory(buffer).value());
  const global_address address{made->key(), 0, buffer.size(), 0, actors_->rank()};
  {
    const std::lock_guard guard{memory_->buffers_lock};
    memory_->buffers.emplace(address.key.id, buffer);
  }
  const auto withdraw = [owner = std::weak_ptr{memory_}](fabric::region* region) {
    const std::unique_ptr<fabric::region> ended{region};
    if (const auto memory = owner.lock()) {
      const std::lock_guard guard{memory->buffers_lock};
      memory->buffers.erase(region->key().id);
    }
  };
  return {std::shared_ptr<fabric::region>{made.release(), withdraw}, address};
}

std::byte* memory_operations::local_bytes(const global_address& address) const noexcept {
  if (address.key.id == 0 || !address.holds(0)) return nullptr;
  if (address.rank != actors_->rank())
    return find_mapped(*memory_, address, address.end - address.offset);
  std::span<std::byte> region = memory_->heap.find(address.key);
  if (region.empty()) {
    const std::lock_guard guard{memory_->buffers_lock};
    if (const auto found = memory_->buffers.find(address.key.id); found != memory_->buffers.end())
      region = found->second;
  }
  return !region.empty() && address.end <= region.size() ? region.data() + address.offset : nullptr;
}

}  // namespace odeon::detail
