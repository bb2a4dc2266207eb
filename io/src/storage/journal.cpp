#include "storage/journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "odeon/fabric/error.hpp"
#include "storage/files.hpp"

namespace odeon::io::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "a journal's numbers are little-endian");

constexpr std::array<char, 8> journal_magic{'O', 'D', 'E', 'O', 'N', 'J', 'N', 'L'};
constexpr std::uint32_t journal_version = 2;

/// Calls `visit(page number, offset in the page, offset in the range, size)`.
template <class F>
void for_each_page(std::uint64_t offset, std::size_t size, F visit) {
  for (std::size_t done = 0; done < size;) {
    const std::size_t within = (offset + done) % journal::page_size;
    const std::size_t step = std::min(size - done, journal::page_size - within);
    visit((offset + done) / journal::page_size, within, done, step);
    done += step;
  }
}

/// From the first byte that differs to just past the last.
std::pair<std::size_t, std::size_t> changed_range(fabric::bytes before, fabric::bytes after) {
  std::size_t end = before.size();
  while (end > 0 && before[end - 1] == after[end - 1]) --end;
  std::size_t begin = 0;
  while (begin < end && before[begin] == after[begin]) ++begin;
  return {begin, end};
}

}  // namespace

std::filesystem::path journal::path_for(const std::filesystem::path& file) {
  return std::filesystem::path{file} += ".odeon-journal";
}

journal::journal(stored_file& target, std::unique_ptr<stored_file> own)
    : target_{target}, own_{std::move(own)} {}

std::uint64_t journal::offset_of(std::uint64_t index) noexcept {
  return sizeof(header) + index * sizeof(slot);
}

journal::slot journal::slot_at(std::uint64_t index) const {
  slot found;
  own_->read(offset_of(index), std::as_writable_bytes(std::span{&found, 1}));
  return found;
}

std::uint32_t journal::checksum_of(const header& head) const {
  std::uint32_t sum = crc_of(std::as_bytes(std::span{&head, 1}).subspan(offsetof(header, slots)));
  for (std::uint64_t index = 0; index < head.slots; ++index) {
    const slot each = slot_at(index);
    sum = crc_of(std::as_bytes(std::span{&each, 1}), sum);
  }
  return sum;
}

bool journal::fits_target(const slot& change) const {
  const std::uint64_t size = target_.size();
  if (change.number > size / page_size) return false;
  page now;
  target_.read(change.number * page_size, now);
  for (std::size_t at = 0; at < page_size; ++at)
    if (change.before[at] != change.after[at] && now[at] != change.before[at] &&
        now[at] != change.after[at])
      return false;
  return true;
}

bool journal::load() {
  header head{};
  own_->read(0, std::as_writable_bytes(std::span{&head, 1}));
  if (head.magic != journal_magic || head.version == 0) return false;
  if (head.version > journal_version)
    throw unfit{
        errc::io_failure,
        fmt::format("its journal has format {}, and this release of Odeon reads up to format {}",
                    head.version, journal_version)};
  // After a power cut, the header may be there without all that it covers.
  if (head.slots > own_->size() / sizeof(slot) || head.checksum != checksum_of(head)) return false;

  bool fits = target_.size() >= head.target_size;
  for (std::uint64_t index = 0; fits && index < head.slots; ++index) {
    const slot each = slot_at(index);
    fits = fits_target(each);
    slots_[each.number] = index;
  }
  if (!fits)
    throw unfit{errc::io_failure,
                "it has changed since its journal was written; to use it as it is, remove the "
                "file beside it that ends in .odeon-journal"};
  return true;
}

void journal::write(std::uint64_t offset, fabric::bytes data) {
  for_each_page(offset, data.size(), [&](auto number, auto within, auto done, auto size) {
    const fabric::bytes part = data.subspan(done, size);
    if (const auto known = slots_.find(number); known != slots_.end())
      return write_to(*own_, offset_of(known->second) + offsetof(slot, after) + within, part);
    slot fresh;
    fresh.number = number;
    target_.read(number * page_size, fresh.before);
    fresh.after = fresh.before;
    std::ranges::copy(part, fresh.after.begin() + within);
    write_to(*own_, offset_of(slots_.size()), std::as_bytes(std::span{&fresh, 1}));
    slots_.emplace(number, slots_.size());
  });
}

void journal::overlay(std::uint64_t offset, std::span<std::byte> data) const {
  for_each_page(offset, data.size(), [&](auto number, auto within, auto done, auto size) {
    const auto known = slots_.find(number);
    if (known == slots_.end()) return;
    const slot change = slot_at(known->second);
    for (std::size_t at = within; at < within + size; ++at)
      if (change.before[at] != change.after[at]) data[done + at - within] = change.after[at];
  });
}

void journal::reserve() {
  for (const auto& [number, index] : slots_) {
    const slot change = slot_at(index);
    const auto [begin, end] = changed_range(change.before, change.after);
    if (begin != end) target_.reserve(number * page_size + begin, end - begin);
  }
}

void journal::seal(bool is_durable) {
  header head{journal_magic, journal_version, 0, slots_.size(), target_.size()};
  head.checksum = checksum_of(head);
  write_to(*own_, 0, std::as_bytes(std::span{&head, 1}));
  complete_writes(*own_, is_durable);
}

void journal::apply(bool is_durable) {
  mark_as_changing(target_, true);
  complete_writes(target_, is_durable);
  for (const auto& [number, index] : slots_) {
    const slot change = slot_at(index);
    const auto [begin, end] = changed_range(change.before, change.after);
    if (begin == end) continue;
    page merged;
    target_.read(number * page_size, merged);
    for (std::size_t at = begin; at < end; ++at)
      if (change.before[at] != change.after[at]) merged[at] = change.after[at];
    write_to(target_, number * page_size + begin, std::span{merged}.subspan(begin, end - begin));
  }
  complete_writes(target_, is_durable);
  mark_as_changing(target_, false);
  complete_writes(target_, is_durable);
}

void journal::clear(bool is_durable) {
  own_->resize(0);
  if (is_durable) own_->sync();
  slots_.clear();
}

}  // namespace odeon::io::detail
