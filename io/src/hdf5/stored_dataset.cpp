#include "hdf5/stored_dataset.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>

namespace odeon::io::detail {

stored_dataset::stored_dataset(driver& disk, hid_t file, std::string name, std::uint32_t id,
                               std::uint64_t parcel_size, bool may_be_plain)
    : disk_{disk},
      name_{std::move(name)},
      found_{survey_layout(handle{H5Dopen2(file, name_.c_str(), H5P_DEFAULT)}, parcel_size,
                           may_be_plain)} {
  found_.facts.id = id;
}

void stored_dataset::open(hid_t file) {
  if (dataset_.is_open()) return;
  // A cache would write over the aggregators' data. Boxes of a larger chunk need one that holds it.
  const bool caches = facts().way == access::library && found_.chunk_size > chunk_bytes();
  const handle list{H5Pcreate(H5P_DATASET_ACCESS)};
  sure(H5Pset_chunk_cache(list, caches ? 1 : 0, caches ? found_.chunk_size : 0, 1));
  dataset_ = handle{H5Dopen2(file, name_.c_str(), list)};
}

std::uint64_t stored_dataset::chunk_bytes() const noexcept {
  return volume_of(facts().chunk) * facts().element_size();
}

hdf5_dims stored_dataset::corner_of(const dims& shape, std::uint64_t chunk) const {
  hdf5_dims corner = corner_in(shape, chunk);
  if (!is_inside(corner)) throw error{errc::malformed, "a rank names a chunk outside it"};
  return corner;
}

hdf5_dims stored_dataset::corner_in(const dims& shape, std::uint64_t chunk) const {
  hdf5_dims corner(facts().chunk.size());
  const bool is_shape = shape.size() == corner.size() && volume_of(shape) != 0;
  for (std::size_t axis = corner.size(); is_shape && axis-- > 0;) {
    const std::uint64_t count = divide_up(shape[axis], facts().chunk[axis]);
    corner[axis] = chunk % count * facts().chunk[axis];
    chunk /= count;
  }
  if (!is_shape || chunk != 0) throw error{errc::malformed, "a rank names a chunk outside it"};
  return corner;
}

bool stored_dataset::is_inside(const hdf5_dims& corner) const {
  return std::ranges::equal(corner, facts().shape, std::less{});
}

std::uint64_t stored_dataset::stored_size(const hdf5_dims& corner) const {
  hsize_t size = 0;
  try {
    sure(H5Dget_chunk_storage_size(dataset_, corner.data(), &size));
  } catch (const error& cause) {
    // Only its words tell that from a damaged index.
    if (!std::string_view{cause.what()}.ends_with("is not allocated")) throw;
  }
  return size;
}

/// A killed writer may have left data in the chunks that reach past the dataset's end. HDF5 fills
/// what a dataset loses when it shrinks.
void stored_dataset::clean_edges() {
  if (!std::exchange(may_have_stale_edges_, false) || !facts().is_chunked) return;
  dims whole = facts().shape;
  for (std::size_t axis = 0; axis < whole.size(); ++axis)
    whole[axis] = std::min(divide_up(whole[axis], facts().chunk[axis]) * facts().chunk[axis],
                           facts().most[axis]);
  if (whole == facts().shape) return;
  sure(H5Dset_extent(dataset_, to_hdf5(whole).data()));
  sure(H5Dset_extent(dataset_, to_hdf5(facts().shape).data()));
}

void stored_dataset::grow(const dims& shape) {
  if (facts().way == access::plain) clean_edges();
  dims wanted = facts().shape;
  cover(wanted, shape);
  if (wanted == facts().shape) return;
  sure(H5Dset_extent(dataset_, to_hdf5(wanted).data()));
  found_.facts.shape = wanted;
}

bool stored_dataset::needs_room(const dims& shape, const std::vector<interval>& wanted) const {
  if (facts().way != access::plain) return false;
  if (!facts().is_chunked) return facts().address == 0;
  if (found_.is_allocated_early) return true;
  const std::uint64_t elements = volume_of(facts().chunk);
  for (const interval& each : wanted) {
    for (std::uint64_t begin = each.begin; begin < each.end; begin += elements) {
      const hdf5_dims corner = corner_in(shape, begin / elements);
      if (!is_inside(corner) || stored_size(corner) == 0) return true;
    }
  }
  return false;
}

std::vector<place> stored_dataset::locate(const dims& shape, const std::vector<interval>& wanted,
                                          bool for_writing) {
  if (shape.size() != facts().shape.size())
    throw error{errc::malformed, "a rank gives it another number of axes"};
  const driver::through_scope fills{disk_, facts().way == access::plain};
  if (for_writing) grow(shape);
  if (!std::ranges::equal(shape, facts().shape, std::less_equal{}))
    throw error{errc::out_of_bounds, "a read reaches past its end"};
  if (facts().way == access::library || wanted.empty()) return {};
  return facts().is_chunked ? locate_chunks(shape, wanted, for_writing)
                            : locate_whole(wanted, for_writing);
}

std::vector<place> stored_dataset::locate_whole(const std::vector<interval>& wanted,
                                                bool for_writing) {
  const std::uint64_t size = facts().element_size();
  if (facts().address == 0) {
    if (!for_writing) return {};
    // HDF5 makes room for all of it when anything is written.
    const handle first{H5Dget_space(dataset_)};
    const hdf5_dims origin(facts().shape.size());
    if (H5Sget_simple_extent_type(first) != H5S_SCALAR)
      sure(H5Sselect_elements(first, H5S_SELECT_SET, 1, origin.data()));
    sure(H5Dwrite(dataset_, found_.type, space_of({1}), first, H5P_DEFAULT, facts().fill.data()));
    found_.facts.address = H5Dget_offset(dataset_);
  }
  if (for_writing)
    for (const interval& each : wanted)
      disk_.bytes().reserve(facts().address + each.begin * size, (each.end - each.begin) * size);
  return {{{0, volume_of(facts().shape)}, facts().address}};
}

std::vector<place> stored_dataset::locate_chunks(const dims& shape,
                                                 const std::vector<interval>& wanted,
                                                 bool for_writing) {
  const bool is_plain = facts().way == access::plain;
  const std::uint64_t elements = volume_of(facts().chunk);
  const std::uint64_t size = chunk_bytes();
  // Nothing touches it, so it takes no memory.
  const auto room = std::make_unique_for_overwrite<std::byte[]>(is_plain ? size : 0);
  const auto address_of = [&](const hdf5_dims& corner, bool is_new) {
    return disk_.probe({room.get(), size}, [&] {
      std::uint32_t skipped = 0;
      return is_new ? H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, corner.data(), size, room.get())
                    : H5Dread_chunk(dataset_, H5P_DEFAULT, corner.data(), &skipped, room.get());
    });
  };

  std::vector<place> places;
  for (const interval& each : wanted) {
    for (std::uint64_t begin = each.begin; begin < each.end; begin += elements) {
      const hdf5_dims corner = corner_of(shape, begin / elements);
      const bool is_new = stored_size(corner) == 0;
      if (is_new && !(is_plain && for_writing)) continue;
      const std::uint64_t address = is_plain ? address_of(corner, is_new) : 0;
      if (is_new) fill(address, size);
      const place* const last = places.empty() ? nullptr : &places.back();
      if (last != nullptr && last->elements.end == begin &&
          (!is_plain ||
           last->address + (begin - last->elements.begin) * facts().element_size() == address)) {
        places.back().elements.end += elements;
      } else {
        places.push_back({{begin, begin + elements}, address});
      }
    }
  }
  if (is_plain && for_writing)
    for (const auto& [range, address] : places)
      disk_.bytes().reserve(address, (range.end - range.begin) * facts().element_size());
  return places;
}

/// New room reads as zeros already.
void stored_dataset::fill(std::uint64_t address, std::uint64_t size) {
  constexpr std::uint64_t most_at_once = 64 << 10;
  if (facts().fill.find_first_not_of('\0') == std::string::npos) return;
  std::string pattern;
  while (pattern.size() < std::min(size, most_at_once)) pattern += facts().fill;
  for (std::uint64_t done = 0; done < size; done += pattern.size())
    disk_.bytes().write_through(
        address + done,
        std::as_bytes(std::span{pattern}).first(std::min(pattern.size(), size - done)));
}

std::pair<handle, handle> stored_dataset::select(const hdf5_dims& corner) const {
  handle in_memory = space_of(facts().chunk);
  handle in_file{H5Dget_space(dataset_)};
  if (H5Sget_simple_extent_type(in_file) != H5S_SCALAR) {
    const hdf5_dims origin(corner.size());
    hdf5_dims count(corner.size());
    for (std::size_t axis = 0; axis < corner.size(); ++axis)
      count[axis] = std::min<hsize_t>(facts().chunk[axis], facts().shape[axis] - corner[axis]);
    sure(H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, origin.data(), nullptr, count.data(),
                             nullptr));
    sure(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, corner.data(), nullptr, count.data(),
                             nullptr));
  }
  return {std::move(in_memory), std::move(in_file)};
}

std::string stored_dataset::read_box(const hdf5_dims& corner) const {
  // HDF5 leaves the buffer alone where a dataset that is never filled has no chunk.
  std::string box(chunk_bytes(), '\0');
  const auto [in_memory, in_file] = select(corner);
  sure(H5Dread(dataset_, found_.type, in_memory, in_file, H5P_DEFAULT, box.data()));
  return box;
}

/// Slow, but it leaves the other elements as they are.
void stored_dataset::write_masked(const hdf5_dims& corner, const parcel& chunk) {
  const std::size_t size = facts().element_size();
  hdf5_dims positions;
  std::string elements;
  for (std::size_t at = 0; at < volume_of(facts().chunk); ++at) {
    if ((chunk.mask[at / 64] >> at % 64 & 1) == 0) continue;
    elements.append(chunk.bytes, at * size, size);
    positions.insert(positions.end(), corner.begin(), corner.end());
    auto position = positions.rbegin();
    for (std::size_t rest = at, axis = corner.size(); axis-- > 0; rest /= facts().chunk[axis])
      *position++ += rest % facts().chunk[axis];
  }
  const handle in_file{H5Dget_space(dataset_)};
  const std::size_t count = elements.size() / size;
  sure(H5Sselect_elements(in_file, H5S_SELECT_SET, count, positions.data()));
  sure(H5Dwrite(dataset_, found_.type, space_of({count}), in_file, H5P_DEFAULT, elements.data()));
}

bool stored_dataset::store(const dims& shape, const parcel& chunk) {
  const hdf5_dims corner = corner_of(shape, chunk.chunk);
  const bool replaces = facts().way == access::library || stored_size(corner) != 0;
  if (chunk.is_deflated) {
    sure(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, corner.data(), chunk.bytes.size(),
                        chunk.bytes.data()));
    return replaces;
  }

  const std::size_t size = facts().element_size();
  const std::uint64_t elements = volume_of(facts().chunk);
  if (chunk.bytes.size() != chunk_bytes() ||
      (!chunk.mask.empty() && chunk.mask.size() != divide_up(elements, 64)))
    throw error{errc::malformed, "a rank sends a chunk of another size"};
  if (!chunk.mask.empty() && found_.is_rounded) {
    write_masked(corner, chunk);
    return replaces;
  }
  std::string merged;
  if (!chunk.mask.empty()) {
    merged = read_box(corner);
    for (std::size_t at = 0; at < elements; ++at)
      if ((chunk.mask[at / 64] >> at % 64 & 1) != 0)
        std::memcpy(&merged[at * size], &chunk.bytes[at * size], size);
  }
  const auto [in_memory, in_file] = select(corner);
  sure(H5Dwrite(dataset_, found_.type, in_memory, in_file, H5P_DEFAULT,
                chunk.mask.empty() ? chunk.bytes.data() : merged.data()));
  return replaces;
}

parcel stored_dataset::fetch(const dims& shape, std::uint64_t chunk) {
  const hdf5_dims corner = corner_of(shape, chunk);
  if (facts().way == access::library) return {chunk, false, read_box(corner)};
  const std::uint64_t size = stored_size(corner);
  constexpr std::uint64_t slack = 4096;
  if (size > 2 * chunk_bytes() + slack)
    throw error{errc::io_failure, "a compressed chunk is damaged"};
  parcel found{chunk, false, std::string(size, '\0')};
  if (size != 0) {
    std::uint32_t skipped = 0;
    sure(H5Dread_chunk(dataset_, H5P_DEFAULT, corner.data(), &skipped, found.bytes.data()));
    found.is_deflated = (skipped & 1) == 0;
  }
  return found;
}

}  // namespace odeon::io::detail
