#pragma once

#include <string>
#include <vector>

namespace odeon::detail {

/// The executable's GNU build id in hexadecimal. Linking `odeon::runtime` asks the linker for one;
/// the text is empty for a program that was linked without.
std::string binary_identity();

/// The ids of this process's threads, sorted. Throws if `/proc` cannot be read.
std::vector<int> thread_ids();

}  // namespace odeon::detail
