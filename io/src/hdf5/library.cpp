#include "hdf5/library.hpp"

#include <array>
#include <string>

namespace odeon::io::detail {
namespace {

std::recursive_mutex& hdf5_lock() {
  static std::recursive_mutex one;
  return one;
}

}  // namespace

hdf5_scope::hdf5_scope() : guard_{hdf5_lock()} {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &argument_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

void throw_hdf5_failure() {
  // The innermost report has the cause, and the others only say who asked.
  std::string cause = "it gives no reason";
  const auto take_first = [](unsigned, const H5E_error2_t* report, void* text) -> herr_t {
    if (report->desc == nullptr || report->maj_num == H5E_PLUGIN) return 0;
    *static_cast<std::string*>(text) = report->desc;
    return 1;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &cause);
  throw error{errc::io_failure, "HDF5 fails: " + cause};
}

hid_t hdf5_type(const encoding& format) {
  const std::array<std::array<hid_t, 2>, 10> types{{{H5T_STD_I8LE, H5T_STD_I8BE},
                                                    {H5T_STD_U8LE, H5T_STD_U8BE},
                                                    {H5T_STD_I16LE, H5T_STD_I16BE},
                                                    {H5T_STD_U16LE, H5T_STD_U16BE},
                                                    {H5T_STD_I32LE, H5T_STD_I32BE},
                                                    {H5T_STD_U32LE, H5T_STD_U32BE},
                                                    {H5T_STD_I64LE, H5T_STD_I64BE},
                                                    {H5T_STD_U64LE, H5T_STD_U64BE},
                                                    {H5T_IEEE_F32LE, H5T_IEEE_F32BE},
                                                    {H5T_IEEE_F64LE, H5T_IEEE_F64BE}}};
  return types.at(static_cast<std::size_t>(format.type))[format.is_swapped ? 1 : 0];
}

hdf5_dims to_hdf5(const dims& numbers) {
  hdf5_dims converted(numbers.begin(), numbers.end());
  std::ranges::replace(converted, unlimited, H5S_UNLIMITED);
  return converted;
}

handle space_of(const dims& shape) {
  return handle{H5Screate_simple(static_cast<int>(shape.size()), to_hdf5(shape).data(), nullptr)};
}

}  // namespace odeon::io::detail
