#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "hdf5/backing.hpp"
#include "storage/journal.hpp"

namespace odeon::io::detail {

/// A file that goes from one committed state to the next, whenever its writer is killed. Writes
/// past the committed size go to the file, where nothing refers to them yet, and the others to a
/// journal. A reader would mix what it has cached with the next state, so a writer keeps an
/// exclusive lock and a reader a shared one. One thread at a time calls it.
class journaled_file final : public backing {
 public:
  enum class purpose : std::uint8_t { read, append, create, overwrite };

  /// A new file has another name, made from `nonce`, until its first commit. It is created
  /// like `model`, or if that is empty like the file that it replaces.
  journaled_file(storage& where, const std::filesystem::path& path, purpose why,
                 std::uint64_t nonce, const std::filesystem::path& model);
  journaled_file(const journaled_file&) = delete;
  journaled_file& operator=(const journaled_file&) = delete;
  /// Takes back what is not committed, as far as the storage lets it.
  ~journaled_file();

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  [[nodiscard]] const std::shared_ptr<stored_file>& file() const noexcept { return file_; }

  std::uint64_t size() override { return file_->size(); }
  void read(std::uint64_t offset, std::span<std::byte> into) override;
  void write(std::uint64_t offset, fabric::bytes data) override;
  void write_through(std::uint64_t offset, fabric::bytes data) override;
  void reserve(std::uint64_t offset, std::uint64_t size) override { file_->reserve(offset, size); }

  /// Drops what a killed writer left behind the committed state, so that new room reads as zeros.
  void trim(std::uint64_t size);
  void commit(std::uint64_t size, bool is_durable);

 private:
  void open_to_read();
  void open_new(std::uint64_t nonce, const std::filesystem::path& model);
  std::unique_ptr<stored_file> create_beside(const std::filesystem::path& other,
                                             const std::filesystem::path& model);
  void open_journal();
  void apply_journal(bool is_durable);
  void publish();

  storage& where_;
  std::filesystem::path path_;
  purpose why_;
  std::shared_ptr<stored_file> file_;
  /// Until a new file is published: its name, and the lock on the one that it replaces.
  std::filesystem::path draft_;
  std::unique_ptr<stored_file> replaced_;

  std::uint64_t committed_size_ = 0;
  std::optional<journal> journal_;
  /// Whether the journal may be all that has the last commit.
  bool is_sealed_ = false;
  bool are_names_durable_ = false;
};

}  // namespace odeon::io::detail
