#include "hdf5/objects.hpp"

#include <algorithm>
#include <memory>

namespace odeon::io::detail {
namespace {

H5O_info_t info_of(hid_t file, const std::string& name) {
  H5O_info_t info{};
  sure(H5Oget_info_by_name2(file, name.c_str(), &info, H5O_INFO_BASIC, H5P_DEFAULT));
  return info;
}

H5O_info_t existing(hid_t file, const std::string& name) {
  if (!has_object(file, name)) throw error{errc::not_found, "the file has nothing with that name"};
  return info_of(file, name);
}

/// Throws if the name is taken.
handle link_options(hid_t file, const std::string& name) {
  if (has_object(file, name)) throw error{errc::already_exists, "the name is taken"};
  handle list{H5Pcreate(H5P_LINK_CREATE)};
  sure(H5Pset_create_intermediate_group(list, 1));
  sure(H5Pset_char_encoding(list, H5T_CSET_UTF8));
  return list;
}

handle text_type(H5T_cset_t characters) {
  handle type{H5Tcopy(H5T_C_S1)};
  sure(H5Tset_size(type, H5T_VARIABLE));
  sure(H5Tset_cset(type, characters));
  return type;
}

std::string read_text(hid_t attribute, hid_t type) {
  if (sure(H5Tis_variable_str(type)) == 0) {
    std::string padded(H5Tget_size(type), '\0');
    sure(H5Aread(attribute, type, padded.data()));
    return padded.substr(0, padded.find('\0'));
  }
  char* text = nullptr;
  sure(H5Aread(attribute, text_type(H5Tget_cset(type)), static_cast<void*>(&text)));
  const std::unique_ptr<char, herr_t (*)(void*)> owned{text, &H5free_memory};
  return text != nullptr ? text : "";
}

}  // namespace

/// `H5Lexists` fails unless all but the last step of a path are groups.
bool has_object(hid_t file, const std::string& name) {
  std::string path = "/";
  for (std::size_t begin = 0, end = 0; begin < name.size(); begin = end + 1) {
    end = std::min(name.find('/', begin), name.size());
    const std::string step = name.substr(begin, end - begin);
    if (step.empty() || step == ".") continue;
    if (info_of(file, path).type != H5O_TYPE_GROUP) return false;
    path += "/" + step;
    if (sure(H5Lexists(file, path.c_str(), H5P_DEFAULT)) == 0) return false;
    H5L_info_t link{};
    sure(H5Lget_info(file, path.c_str(), &link, H5P_DEFAULT));
    if (link.type == H5L_TYPE_EXTERNAL)
      throw error{errc::invalid_argument, "it is a link to another file: open that one"};
    if (sure(H5Oexists_by_name(file, path.c_str(), H5P_DEFAULT)) == 0) return false;
  }
  return true;
}

haddr_t address_of_dataset(hid_t file, const std::string& name) {
  const H5O_info_t info = existing(file, name);
  if (info.type != H5O_TYPE_DATASET) throw error{errc::invalid_argument, "it is not a dataset"};
  return info.addr;
}

std::vector<std::string> names_in(hid_t file, const std::string& group) {
  if (existing(file, group).type != H5O_TYPE_GROUP)
    throw error{errc::invalid_argument, "it is not a group"};
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* all) noexcept -> herr_t {
    static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return 0;
  };
  sure(H5Literate_by_name(file, group.c_str(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names,
                          H5P_DEFAULT));
  std::ranges::sort(names);
  return names;
}

void make_group(hid_t file, const std::string& name) {
  const handle made{
      H5Gcreate2(file, name.c_str(), link_options(file, name), H5P_DEFAULT, H5P_DEFAULT)};
}

void make_dataset(hid_t file, const std::string& name, const dataset_design& design) {
  const hid_t type = hdf5_type({design.type});
  const auto axes = static_cast<int>(design.shape.size());
  const handle space{
      H5Screate_simple(axes, to_hdf5(design.shape).data(), to_hdf5(design.most).data())};
  const handle list{H5Pcreate(H5P_DATASET_CREATE)};
  sure(H5Pset_obj_track_times(list, false));
  if (design.chunk.empty()) {
    sure(H5Pset_alloc_time(list, H5D_ALLOC_TIME_EARLY));
  } else {
    sure(H5Pset_chunk(list, axes, to_hdf5(design.chunk).data()));
  }
  if (design.gzip != 0) sure(H5Pset_deflate(list, static_cast<unsigned>(design.gzip)));
  // HDF5 would write even a fill of zeros, if it was given one.
  if (design.fill.find_first_not_of('\0') != std::string::npos)
    sure(H5Pset_fill_value(list, type, design.fill.data()));
  const handle made{
      H5Dcreate2(file, name.c_str(), type, space, link_options(file, name), list, H5P_DEFAULT)};
}

void write_attribute(hid_t file, const std::string& owner, const std::string& name,
                     const attribute_value& value) {
  if (!value.type && value.bytes.find('\0') != std::string::npos)
    throw error{errc::invalid_argument, "a text cannot hold a zero byte"};
  existing(file, owner);
  const handle object{H5Oopen(file, owner.c_str(), H5P_DEFAULT)};
  const handle type =
      value.type ? handle{H5Tcopy(hdf5_type({*value.type}))} : text_type(H5T_CSET_UTF8);
  const handle space = value.is_list ? space_of({value.bytes.size() / size_of(*value.type)})
                                     : handle{H5Screate(H5S_SCALAR)};
  const handle list{H5Pcreate(H5P_ATTRIBUTE_CREATE)};
  sure(H5Pset_char_encoding(list, H5T_CSET_UTF8));
  const char* const bytes = value.bytes.c_str();
  const auto write_as = [&](const std::string& label) {
    const handle made{H5Acreate2(object, label.c_str(), type, space, list, H5P_DEFAULT)};
    sure(H5Awrite(made, type, value.type ? static_cast<const void*>(bytes) : &bytes));
  };
  if (sure(H5Aexists(object, name.c_str())) != 0) {
    // An object in the oldest format may refuse the new value, and then keeps the one that it has.
    const std::string trial = name + "\x7f";
    write_as(trial);
    sure(H5Adelete(object, trial.c_str()));
    sure(H5Adelete(object, name.c_str()));
  }
  write_as(name);
}

attribute_value read_attribute(hid_t file, const std::string& owner, const std::string& name,
                               const attribute_value& kind) {
  existing(file, owner);
  const handle object{H5Oopen(file, owner.c_str(), H5P_DEFAULT)};
  if (sure(H5Aexists(object, name.c_str())) == 0)
    throw error{errc::not_found, "there is no such attribute"};
  const handle attribute{H5Aopen(object, name.c_str(), H5P_DEFAULT)};
  const handle type{H5Aget_type(attribute)};
  const handle space{H5Aget_space(attribute)};
  const auto count = static_cast<std::size_t>(sure(H5Sget_simple_extent_npoints(space)));
  const H5T_class_t family = H5Tget_class(type);
  if (kind.type ? family != H5T_INTEGER && family != H5T_FLOAT && family != H5T_ENUM
                : family != H5T_STRING)
    throw error{errc::invalid_argument, kind.type ? "it is not numeric" : "it is not a text"};
  // That is how netCDF, and h5py's `Empty`, store an empty text.
  if (!kind.type && count == 0) return {};
  if (!kind.is_list && count != 1)
    throw error{errc::invalid_argument, "it has " + std::to_string(count) + " values, not one"};

  attribute_value found = kind;
  if (!kind.type) {
    found.bytes = read_text(attribute, type);
  } else {
    found.bytes.resize(count * size_of(*kind.type));
    sure(H5Aread(attribute, hdf5_type({*kind.type}), found.bytes.data()));
  }
  return found;
}

}  // namespace odeon::io::detail
