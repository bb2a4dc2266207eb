#include "hdf5/driver.hpp"

#include <algorithm>
#include <limits>
#include <new>

#include "hdf5/text_heap.hpp"

namespace odeon::io::detail {
namespace {

error current_failure() {
  try {
    throw;
  } catch (const error& cause) {
    return cause;
  } catch (const std::exception& cause) {
    return {errc::io_failure, cause.what()};
  }
}

}  // namespace

struct driver::callbacks {
  struct opened : H5FD_t {
    driver* owner;
  };

  /// What an access list holds.
  struct reference {
    driver* owner;
  };

  static driver& of(const H5FD_t* file) { return *static_cast<const opened*>(file)->owner; }

  static H5FD_class_t table() {
    H5FD_class_t all{};
#if H5_VERSION_GE(1, 14, 0)
    all.version = H5FD_CLASS_VERSION;
    all.value = 511;  // The last number that needs no registering. No file holds it.
#endif
    all.name = "odeon";
    all.maxaddr = std::numeric_limits<std::int64_t>::max();
    all.fc_degree = H5F_CLOSE_STRONG;
    all.fapl_size = sizeof(reference);
    all.open = [](const char*, unsigned, hid_t list, haddr_t) -> H5FD_t* {
      driver* const owner = static_cast<const reference*>(H5Pget_driver_info(list))->owner;
      if (!owner->may_open_) return nullptr;
      owner->allocated_ = 0;
      return new (std::nothrow) opened{{}, owner};
    };
    all.close = [](H5FD_t* file) {
      delete static_cast<opened*>(file);
      return 0;
    };
    // With no features, HDF5 has no sieve buffer to write over the aggregators' data.
    all.query = [](const H5FD_t*, unsigned long* features) {
      *features = 0;
      return 0;
    };
    // The committed file may still have data there, so only journaled writes may use it again.
    all.free = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t address, hsize_t size) {
      driver& self = of(file);
      if (!self.writes_through_ && address + size == self.allocated_) self.allocated_ = address;
      return 0;
    };
    all.get_eoa = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t { return of(file).allocated_; };
    all.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t address) {
      of(file).allocated_ = address;
      if (!of(file).may_open_) of(file).note_end();
      return 0;
    };
    all.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t { return of(file).size_; };
    all.read = [](H5FD_t* file, H5FD_mem_t kind, hid_t, haddr_t address, std::size_t size,
                  void* into) {
      const std::span buffer{static_cast<std::byte*>(into), size};
      return of(file).read(kind == H5FD_MEM_DRAW, address, buffer) ? 0 : -1;
    };
    all.write = [](H5FD_t* file, H5FD_mem_t kind, hid_t, haddr_t address, std::size_t size,
                   const void* data) {
      of(file).write(kind == H5FD_MEM_DRAW, address, {static_cast<const std::byte*>(data), size});
      return 0;
    };
    // Elements share freed room only with each other, and with large attributes.
    const H5FD_mem_t free_lists[] = H5FD_FLMAP_DICHOTOMY;
    std::ranges::copy(free_lists, all.fl_map);
    return all;
  }
};

driver::driver(backing& bytes) : bytes_{bytes}, size_{bytes.size()} {
  const H5FD_class_t table = callbacks::table();
  id_ = handle{H5FDregister(&table)};
}

driver::attribute_scope::attribute_scope(driver& owner, hid_t file) : owner_{owner} {
  const handle creation{H5Fget_create_plist(file)};
  sure(H5Pget_sizes(creation, nullptr, &owner_.heap_length_size_));
}

handle driver::open_file(std::uint64_t alignment, const std::function<hid_t(hid_t)>& open) {
  // Aligning anything smaller would waste too much room.
  constexpr std::uint64_t smallest_aligned = 64 << 10;
  const handle list{H5Pcreate(H5P_FILE_ACCESS)};
  const callbacks::reference self{this};
  sure(H5Pset_driver(list, id_, &self));
  sure(H5Pset_alignment(list, std::max(alignment, smallest_aligned), alignment));
  may_open_ = true;
  const hid_t file = open(list);
  may_open_ = false;
  if (file >= 0) note_end();
  return handle{file};
}

void driver::note_end() noexcept {
  end_ = std::max(end_, allocated_);
  size_ = end_;
}

std::optional<error> driver::take_read_failure() noexcept {
  return std::exchange(read_failure_, std::nullopt);
}

void driver::abandon() {
  if (!failure_) failure_.emplace(errc::shutdown, "the file is closed");
}

std::uint64_t driver::probe(std::span<const std::byte> buffer,
                            const std::function<herr_t()>& transfer) {
  probe_buffer_ = buffer;
  probe_hits_.clear();
  const herr_t outcome = transfer();
  probe_buffer_ = {};
  sure(outcome);
  // That HDF5 hands the caller's buffer on whole is not documented.
  if (probe_hits_.size() != 1)
    throw error{errc::unavailable, "this version of HDF5 does not reveal where its chunks are"};
  return probe_hits_.front();
}

bool driver::is_probed(std::uint64_t address, std::span<const std::byte> buffer) {
  if (buffer.data() != probe_buffer_.data() || buffer.size() != probe_buffer_.size()) return false;
  probe_hits_.push_back(address);
  return true;
}

bool driver::read(bool is_elements, std::uint64_t address, std::span<std::byte> into) noexcept {
  if (is_probed(address, into)) return true;
  try {
    bytes_.read(address, into);
    if (is_elements && heap_length_size_ != 0 && !failure_ && is_heap(into))
      refuse_damaged_heap(bytes_, address, heap_length_size_);
  } catch (const std::exception&) {
    read_failure_ = current_failure();
    return false;
  }
  for (const auto& [start, data] : unwritten_)
    for (std::uint64_t at = std::max(start, address);
         at < std::min(start + data.size(), address + into.size()); ++at)
      into[at - address] = data[at - start];
  return true;
}

void driver::write(bool is_elements, std::uint64_t address,
                   std::span<const std::byte> data) noexcept {
  if (is_probed(address, data)) return;
  if (!failure_) {
    try {
      return is_elements && writes_through_ ? bytes_.write_through(address, data)
                                            : bytes_.write(address, data);
    } catch (const std::exception&) {
      failure_ = current_failure();
    }
  }
  if (!is_elements) unwritten_.emplace_back(address, std::vector(data.begin(), data.end()));
}

}  // namespace odeon::io::detail
