#include "hdf5/catalog.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "hdf5/driver.hpp"
#include "hdf5/isolation.hpp"
#include "hdf5/objects.hpp"
#include "hdf5/stored_dataset.hpp"

namespace odeon::io::detail {

struct catalog::state {
  state(backing& bytes, mode how, const limits& given)
      : disk{bytes}, is_writable{how != mode::read}, bounds{given} {}

  /// Not inlined, since its caller must not use HDF5.
  [[gnu::noinline]] static std::unique_ptr<state> make(backing& bytes, mode how,
                                                       const limits& given) {
    const hdf5_scope inside;
    auto made = std::make_unique<state>(bytes, how, given);
    if (how == mode::create) made->create();
    made->run([] {});
    return made;
  }

  /// Runs `work` on the open file. A failure of the storage goes before HDF5's account of it.
  template <class F>
  void run(F work) {
    const hdf5_scope inside;
    try {
      if (!disk.failure()) {
        if (!file.is_open()) open();
        work();
      }
    } catch (const error&) {
      if (std::optional<error> cause = disk.take_read_failure()) throw error{*cause};
      if (!disk.failure()) throw;
    }
    if (disk.failure()) throw error{*disk.failure()};
  }

  template <class F>
  auto give(F work) {
    decltype(work()) value{};
    run([&] { value = work(); });
    return value;
  }

  void create() {
    file = disk.open_file(bounds.alignment, [](hid_t list) {
      // The format of 1.8 has checksums and large attributes, and no mark of being open.
      H5Pset_libver_bounds(list, H5F_LIBVER_V18, H5F_LIBVER_V110);
      return H5Fcreate("file", H5F_ACC_TRUNC, H5P_DEFAULT, list);
    });
  }

  void open() {
    file = disk.open_file(bounds.alignment, [this](hid_t list) {
      H5Pset_libver_bounds(list, H5F_LIBVER_V18, H5F_LIBVER_V110);
      return H5Fopen("file", is_writable ? H5F_ACC_RDWR : H5F_ACC_RDONLY, list);
    });
    H5F_info2_t facts{};
    sure(H5Fget_info2(file, &facts));
    marks_itself_open = facts.super.version >= 3;
    H5F_fspace_strategy_t strategy{};
    hbool_t persists = false;
    const handle creation{H5Fget_create_plist(file)};
    sure(H5Pget_file_space_strategy(creation, &strategy, &persists, nullptr));
    mixes_freed_room = is_writable && (persists || strategy == H5F_FSPACE_STRATEGY_PAGE);
  }

  /// Nothing is committed by this.
  void close() {
    for (const auto& [id, is_used] : std::exchange(open_datasets, {})) datasets.at(id).close();
    has_freed_elements = false;
    if (file.is_open()) sure(H5Fclose(file.release()));
  }

  /// Aggregators need room that reads as zeros, and that the committed file does not use. HDF5
  /// forgets the room that it has freed when the file closes.
  void forget_freed_room() {
    if (!has_freed_elements) return;
    close();
    open();
  }

  stored_dataset& dataset(std::uint32_t id) {
    const auto found = datasets.find(id);
    if (found == datasets.end()) throw error{errc::malformed, "a rank names an unknown dataset"};
    found->second.open(file);
    open_datasets[id] = true;
    return found->second;
  }

  /// HDF5 visits every open dataset in each flush.
  void close_idle_datasets() {
    std::erase_if(open_datasets, [this](const auto& each) {
      if (!each.second) datasets.at(each.first).close();
      return !each.second;
    });
    for (auto& [id, is_used] : open_datasets) is_used = false;
  }

  layout take_up(const std::string& name) {
    const haddr_t address = address_of_dataset(file, name);
    if (!ids.contains(address)) {
      datasets.try_emplace(next_id, disk, file, name, next_id, bounds.parcel_size,
                           !mixes_freed_room);
      ids[address] = next_id++;
    }
    return datasets.at(ids[address]).facts();
  }

  driver disk;
  bool is_writable;
  limits bounds;
  handle file;
  /// The latest format does, and only `h5clear` could open it after a kill.
  bool marks_itself_open = false;
  /// Whether HDF5 may put elements where anything else has been.
  bool mixes_freed_room = false;
  bool has_freed_elements = false;
  std::uint32_t next_id = 0;
  std::map<std::uint32_t, stored_dataset> datasets;
  /// By id: whether it has been used since the last flush.
  std::map<std::uint32_t, bool> open_datasets;
  std::map<haddr_t, std::uint32_t> ids;
};

catalog::catalog(backing& bytes, mode how, const limits& bounds) {
  isolate_hdf5();
  state_ = state::make(bytes, how, bounds);
}

catalog::~catalog() {
  const hdf5_scope inside;
  state_->disk.abandon();
  state_.reset();
}

layout catalog::create_dataset(const std::string& name, const dataset_design& design) {
  return state_->give([&] {
    const bool is_plain = design.gzip == 0 && !state_->mixes_freed_room;
    if (is_plain && design.chunk.empty()) state_->forget_freed_room();
    {
      const driver::through_scope fill{state_->disk, is_plain};
      make_dataset(state_->file, name, design);
    }
    layout made = state_->take_up(name);
    state_->datasets.at(made.id).note_that_it_is_new();
    return made;
  });
}

layout catalog::open_dataset(const std::string& name) {
  return state_->give([&] { return state_->take_up(name); });
}

void catalog::forget(const std::vector<std::uint32_t>& ids) {
  state_->run([&] {
    for (const std::uint32_t each : ids) {
      state_->open_datasets.erase(each);
      state_->datasets.erase(each);
    }
    std::erase_if(state_->ids,
                  [&](const auto& each) { return !state_->datasets.contains(each.second); });
  });
}

void catalog::create_group(const std::string& name) {
  state_->run([&] { make_group(state_->file, name); });
}

bool catalog::contains(const std::string& name) {
  return state_->give([&] { return has_object(state_->file, name); });
}

std::vector<std::string> catalog::list(const std::string& group) {
  return state_->give([&] { return names_in(state_->file, group); });
}

void catalog::set_attribute(const std::string& owner, const std::string& name,
                            const attribute_value& value) {
  state_->run([&] {
    // Replacing one, or failing to write it, may free room.
    state_->has_freed_elements = true;
    const driver::attribute_scope checked{state_->disk, state_->file};
    write_attribute(state_->file, owner, name, value);
  });
}

attribute_value catalog::attribute(const std::string& owner, const std::string& name,
                                   const attribute_value& kind) {
  return state_->give([&] {
    const driver::attribute_scope checked{state_->disk, state_->file};
    return read_attribute(state_->file, owner, name, kind);
  });
}

dims catalog::shape_of(std::uint32_t id) const {
  return state_->datasets.at(id).facts().shape;
}

std::vector<place> catalog::locate(std::uint32_t id, const dims& shape,
                                   const std::vector<interval>& wanted, bool for_writing) {
  return state_->give([&] {
    if (for_writing && state_->has_freed_elements && state_->dataset(id).needs_room(shape, wanted))
      state_->forget_freed_room();
    return state_->dataset(id).locate(shape, wanted, for_writing);
  });
}

void catalog::store(std::uint32_t id, const dims& shape, const parcel& chunk) {
  state_->run([&] { state_->has_freed_elements |= state_->dataset(id).store(shape, chunk); });
}

parcel catalog::fetch(std::uint32_t id, const dims& shape, std::uint64_t chunk) {
  return state_->give([&] { return state_->dataset(id).fetch(shape, chunk); });
}

void catalog::flush() {
  state_->run([&] {
    if (state_->marks_itself_open) return state_->close();
    state_->close_idle_datasets();
    sure(H5Fflush(state_->file, H5F_SCOPE_LOCAL));
  });
}

std::uint64_t catalog::end() const noexcept {
  return state_->disk.end();
}

bool catalog::is_broken() const noexcept {
  return state_->disk.failure().has_value();
}

}  // namespace odeon::io::detail
