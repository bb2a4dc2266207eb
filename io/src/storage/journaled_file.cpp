#include "storage/journaled_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/fabric/in_quotes.hpp"
#include "storage/files.hpp"

namespace odeon::io::detail {

journaled_file::journaled_file(storage& where, const std::filesystem::path& path, purpose why,
                               std::uint64_t nonce, const std::filesystem::path& model)
    : where_{where}, path_{resolved(path)}, why_{why} {
  if (why == purpose::read) {
    open_to_read();
  } else if (why == purpose::append) {
    file_ = where.open(path_, storage::mode::write);
    refuse_unless_hdf5(*file_);
    lock(*file_, true);
    settle_journal(where, path_, *file_);
    committed_size_ = file_->size();
    open_journal();
  } else {
    open_new(nonce, model.empty() ? path_ : model);
  }
}

journaled_file::~journaled_file() {
  if (why_ == purpose::read || is_sealed_) return;
  try {
    if (!draft_.empty()) {
      where_.remove(draft_);
      return;
    }
    if (journal_) where_.remove(journal::path_for(path_));
    if (file_->size() > committed_size_) file_->resize(committed_size_);
  } catch (const std::exception&) {
    // The next opening does both.
  }
}

void journaled_file::open_to_read() {
  file_ = where_.open(path_, storage::mode::read);
  refuse_unless_hdf5(*file_);
  lock(*file_, false);
  auto left = open_if_there(where_, journal::path_for(path_), storage::mode::read);
  if (!left || !journal{*file_, std::move(left)}.load()) return refuse_if_changing(*file_);
  try {
    // That also ends the shared lock, which would be in the way.
    file_ = where_.open(path_, storage::mode::write);
    lock(*file_, true);
    settle_journal(where_, path_, *file_);
  } catch (const error& cause) {
    throw error{cause.code(), fmt::format("its last flush cannot be finished: {}", cause.what())};
  }
  lock(*file_, false);
}

void journaled_file::open_new(std::uint64_t nonce, const std::filesystem::path& model) {
  const bool may_replace = why_ == purpose::overwrite;
  replaced_ =
      open_if_there(where_, path_, may_replace ? storage::mode::write : storage::mode::read);
  if (replaced_ && !may_replace)
    throw error{errc::already_exists, "it exists already, and overwriting was not asked for"};
  if (replaced_) {
    lock(*replaced_, true);
    // The old file stays whole until the new one takes its place.
    if (auto left = open_if_there(where_, journal::path_for(path_), storage::mode::read)) {
      journal changes{*replaced_, std::move(left)};
      try {
        if (changes.load()) changes.apply(true);
      } catch (const journal::unfit&) {
        // It is of no use to this file.
      }
    }
  }
  where_.remove(journal::path_for(path_));
  const std::filesystem::path draft = path_.parent_path() / fmt::format(".odeon-{:016x}", nonce);
  // A simulation draws the same number each time.
  where_.remove(draft);
  file_ = create_beside(draft, model);
  draft_ = draft;
  lock(*file_, true);
}

std::unique_ptr<stored_file> journaled_file::create_beside(const std::filesystem::path& other,
                                                           const std::filesystem::path& model) {
  try {
    return where_.create_like(other, model);
  } catch (const error& cause) {
    throw error{cause.code(), fmt::format("{}, for the helper file {} in its folder", cause.what(),
                                          fabric::in_quotes(other.filename().native()))};
  }
}

void journaled_file::open_journal() {
  journal_.emplace(*file_, create_beside(journal::path_for(path_), path_));
  are_names_durable_ = false;
}

void journaled_file::read(std::uint64_t offset, std::span<std::byte> into) {
  file_->read(offset, into);
  if (journal_) journal_->overlay(offset, into);
}

void journaled_file::write(std::uint64_t offset, fabric::bytes data) {
  const std::size_t held =
      std::min(data.size(), committed_size_ - std::min(offset, committed_size_));
  if (held != 0) {
    if (!journal_) open_journal();
    journal_->write(offset, data.first(held));
  }
  if (held != data.size()) write_to(*file_, offset + held, data.subspan(held));
}

void journaled_file::write_through(std::uint64_t offset, fabric::bytes data) {
  write_to(*file_, offset, data);
}

void journaled_file::trim(std::uint64_t size) {
  if (size >= committed_size_) return;
  file_->resize(size);
  committed_size_ = size;
}

void journaled_file::commit(std::uint64_t size, bool is_durable) {
  if (file_->size() < size) file_->resize(size);
  complete_writes(*file_, is_durable);
  if (!draft_.empty()) publish();
  if (is_durable && !are_names_durable_) {
    where_.sync_folder(path_.parent_path());
    are_names_durable_ = true;
  }
  if (journal_ && !journal_->empty()) apply_journal(is_durable);
  committed_size_ = size;
}

void journaled_file::apply_journal(bool is_durable) {
  journal_->reserve();
  is_sealed_ = true;
  journal_->seal(is_durable);
  journal_->apply(is_durable);
  journal_->clear(is_durable);
  is_sealed_ = false;
}

void journaled_file::publish() {
  where_.rename(draft_, path_, why_ == purpose::overwrite);
  draft_.clear();
  replaced_.reset();
}

}  // namespace odeon::io::detail
