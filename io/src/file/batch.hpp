#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "file/landing.hpp"
#include "odeon/io/detail/file/blob_core.hpp"
#include "select/request_list.hpp"

namespace odeon::io::detail {

/// What a rank has asked of one dataset for one round, with the memory that it has handed over.
class batch {
 public:
  batch() = default;
  batch(const batch&) = delete;
  batch& operator=(const batch&) = delete;
  ~batch() { land(odeon::detail::ended_early()); }

  void add_write(const selection& chosen, const operand& data) { add(writes_, chosen, data); }
  void add_same(const selection& chosen, const operand& data, bool leads);
  void add_read(const selection& chosen, const operand& into) { add(reads_, chosen, into); }
  /// For a write that goes ahead of this batch, and must still come after its writes.
  void overtake(const selection& chosen, const operand& data);

  void drop_reads() { reads_ = {}; }
  /// Ends whatever has not ended.
  void land(const result<>& outcome) const;

  /// These land before the `writes`.
  [[nodiscard]] const request_list& same() const noexcept { return same_; }
  [[nodiscard]] const request_list& writes() const noexcept { return writes_; }
  [[nodiscard]] const request_list& reads() const noexcept { return reads_; }
  [[nodiscard]] bool has_writes() const noexcept { return !writes_.empty() || !same_.empty(); }
  /// Whether a write uses memory that the program still owns.
  [[nodiscard]] bool borrows() const noexcept { return borrows_; }

  const std::shared_ptr<landing> written = std::make_shared<landing>();
  const std::shared_ptr<landing> read = std::make_shared<landing>();

 private:
  void add(request_list& list, const selection& chosen, const operand& data);
  void keep_callers_frames();
  std::byte* allocate(std::size_t size, std::size_t alignment);

  request_list same_;
  /// Those that another rank writes. They have no memory.
  request_list same_elsewhere_;
  request_list writes_;
  request_list reads_;

  std::vector<std::shared_ptr<const void>> owners_;
  /// Keeps the tasks of actors that have lent memory, which may be one of a task's variables.
  std::vector<std::shared_ptr<void>> frames_;
  /// Copies follow each other in a block, so that their requests can merge.
  std::span<std::byte> free_;
  std::size_t block_size_ = 0;
  bool borrows_ = false;
};

}  // namespace odeon::io::detail
