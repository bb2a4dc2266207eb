#pragma once

// The named things of an open file.

#include <string>
#include <vector>

#include "hdf5/catalog.hpp"
#include "hdf5/library.hpp"

namespace odeon::io::detail {

bool has_object(hid_t file, const std::string& name);
/// Throws unless the name is that of a dataset.
haddr_t address_of_dataset(hid_t file, const std::string& name);
std::vector<std::string> names_in(hid_t file, const std::string& group);

void make_group(hid_t file, const std::string& name);
void make_dataset(hid_t file, const std::string& name, const dataset_design& design);

void write_attribute(hid_t file, const std::string& owner, const std::string& name,
                     const attribute_value& value);
attribute_value read_attribute(hid_t file, const std::string& owner, const std::string& name,
                               const attribute_value& kind);

}  // namespace odeon::io::detail
