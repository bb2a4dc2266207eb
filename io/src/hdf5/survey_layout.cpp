#include "hdf5/survey_layout.hpp"

#include <bit>
#include <optional>
#include <utility>

namespace odeon::io::detail {
namespace {

/// None for a type that only HDF5 can convert, such as a float of 16 bits.
std::optional<encoding> exact_encoding(hid_t type) {
  const handle base{H5Tget_class(type) == H5T_ENUM ? H5Tget_super(type) : H5Tcopy(type)};
  for (auto number = 0; number <= static_cast<int>(element::f64); ++number) {
    for (const bool is_swapped : {false, true}) {
      const encoding candidate{static_cast<element>(number), is_swapped};
      if (sure(H5Tequal(base, hdf5_type(candidate))) != 0) return candidate;
    }
  }
  return std::nullopt;
}

encoding nearest_encoding(hid_t type) {
  switch (H5Tget_class(type)) {
    case H5T_FLOAT:
      return {H5Tget_size(type) <= 4 ? element::f32 : element::f64};
    case H5T_INTEGER:
      return {H5Tget_sign(type) == H5T_SGN_NONE ? element::u64 : element::i64};
    default:
      throw error{errc::invalid_argument, "its elements are not integers or real numbers"};
  }
}

void read_shape(hid_t dataset, layout& facts) {
  const handle space{H5Dget_space(dataset)};
  if (H5Sget_simple_extent_type(space) == H5S_NULL)
    throw error{errc::invalid_argument, "it has no shape"};
  const auto axes = static_cast<std::size_t>(sure(H5Sget_simple_extent_ndims(space)));
  if (axes > extents::max_axes)
    throw error{errc::too_large, "it has " + std::to_string(axes) + " axes, and a blob at most " +
                                     std::to_string(extents::max_axes)};
  hdf5_dims shape(std::max<std::size_t>(axes, 1), 1);
  hdf5_dims most = shape;
  sure(H5Sget_simple_extent_dims(space, shape.data(), most.data()));
  facts.shape.assign(shape.begin(), shape.end());
  for (const hsize_t each : most) facts.most.push_back(std::min<std::uint64_t>(each, unlimited));
  if (volume_of(facts.shape) > most_elements)
    throw error{errc::too_large, "it has more than 2^58 elements"};
}

/// The level, if gzip is all that is done to every chunk.
std::optional<int> only_gzip(hid_t creation) {
  unsigned flags = 0;
  unsigned level = 0;
  std::size_t values = 1;
  unsigned edge_options = 0;
  sure(H5Pget_chunk_opts(creation, &edge_options));
  if (H5Pget_nfilters(creation) != 1 || edge_options != 0 ||
      H5Pget_filter2(creation, 0, &flags, &values, &level, 0, nullptr, nullptr) !=
          H5Z_FILTER_DEFLATE ||
      level > 9)
    return std::nullopt;
  return static_cast<int>(level);
}

std::string fill_of(hid_t creation, hid_t type) {
  std::string fill(H5Tget_size(type), '\0');
  H5D_fill_value_t status{};
  sure(H5Pfill_value_defined(creation, &status));
  if (status == H5D_FILL_VALUE_USER_DEFINED) sure(H5Pget_fill_value(creation, type, fill.data()));
  return fill;
}

}  // namespace

surveyed_layout survey_layout(hid_t dataset, std::uint64_t parcel_size, bool may_be_plain) {
  surveyed_layout found{{}, handle{H5Dget_type(dataset)}};
  layout& facts = found.facts;
  const std::size_t stored_size = H5Tget_size(found.type);
  const std::optional<encoding> exact = exact_encoding(found.type);
  facts.stored = exact ? *exact : nearest_encoding(found.type);
  if (!exact) found.type = handle{H5Tcopy(hdf5_type(facts.stored))};
  found.is_rounded = !exact && stored_size >= facts.element_size();
  read_shape(dataset, facts);

  const handle creation{H5Dget_create_plist(dataset)};
  const H5D_layout_t storage = H5Pget_layout(creation);
  if (storage == H5D_VIRTUAL || H5Pget_external_count(creation) > 0)
    throw error{errc::invalid_argument, "its elements are in other files"};
  facts.fill = fill_of(creation, found.type);
  H5D_alloc_time_t allocation{};
  sure(H5Pget_alloc_time(creation, &allocation));
  found.is_allocated_early = allocation != H5D_ALLOC_TIME_INCR;
  facts.is_chunked = storage == H5D_CHUNKED;
  hdf5_dims chunk = to_hdf5(box_within(facts.shape, most_elements));
  if (facts.is_chunked) sure(H5Pget_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
  facts.chunk.assign(chunk.begin(), chunk.end());
  if (facts.is_chunked) found.chunk_size = volume_of(facts.chunk) * stored_size;

  const bool fits_parcel = volume_of(facts.chunk) * facts.element_size() <= parcel_size;
  const std::optional<int> gzip = facts.is_chunked ? only_gzip(creation) : std::nullopt;
  if (exact && may_be_plain && storage != H5D_COMPACT && H5Pget_nfilters(creation) == 0) {
    if (const haddr_t address = H5Dget_offset(dataset);
        address != HADDR_UNDEF && H5Dget_storage_size(dataset) != 0)
      facts.address = address;
  } else if (exact && gzip && fits_parcel) {
    facts.way = access::deflated;
    facts.gzip = *gzip;
  } else {
    facts.way = access::library;
    facts.is_chunked = true;
    if (!fits_parcel)
      facts.whole_chunk =
          std::exchange(facts.chunk, box_within(facts.chunk, parcel_size / facts.element_size()));
  }
  return found;
}

}  // namespace odeon::io::detail
