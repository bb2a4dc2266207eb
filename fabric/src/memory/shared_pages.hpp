#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "memory/key.hpp"
#include "odeon/fabric/memory.hpp"
#include "transports/shm/segment.hpp"

namespace odeon::fabric {

/// Shared pages as one process has mapped them.
struct page_view {
  std::span<std::byte> memory;
  /// On a page of its own after the memory. It holds the key's id while the pages are registered.
  std::atomic<std::uint64_t>* seal = nullptr;
  std::shared_ptr<shm::mapping> mapping;
};

/// Maps the pages of another process on this host, if the system lets us. It needs no help there.
[[nodiscard]] std::optional<page_view> map_pages(const memory_key& key);

class shared_pages::state {
 public:
  state(std::uint64_t id, unique_fd file, page_view view) noexcept
      : id_{id}, file_{std::move(file)}, view_{std::move(view)} {}
  state(const state&) = delete;
  state& operator=(const state&) = delete;
  /// Gives the memory back to the system, even if others keep it mapped.
  ~state();

  /// It is in the file's name, so only a key with this id can be mapped from elsewhere.
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  [[nodiscard]] const page_view& view() const noexcept { return view_; }

  /// Lets those who map the pages use them. Unless `for_others`, it closes the descriptor.
  void publish(std::uint64_t id, bool for_others, key_route& route) noexcept;
  void retire() const noexcept;

 private:
  /// A forked child shares the pages, and must leave them alone when it ends.
  [[nodiscard]] bool is_ours() const noexcept { return ::getpid() == creator_; }

  std::uint64_t id_;
  pid_t creator_ = ::getpid();
  unique_fd file_;
  page_view view_;
};

}  // namespace odeon::fabric
