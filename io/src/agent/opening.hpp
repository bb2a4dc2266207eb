#pragma once

#include <filesystem>

#include "odeon/io/options.hpp"
#include "site/site.hpp"

namespace odeon::io::detail {

struct opening {
  std::filesystem::path path;
  /// An agent's have a storage.
  file_options options;
  bool is_new;
  /// A new file is created like this one, instead of like the one that it replaces.
  std::filesystem::path model{};
  /// Otherwise whoever opens it is sure to close it.
  bool is_closed_at_end = true;
};

/// Collective: fills in the site. It throws on all ranks or on none.
task<> open_file(site& here, const opening& wanted);

/// Lets go of the file, on the disk's lanes. It does not throw.
task<> release_file(site& here);

}  // namespace odeon::io::detail
