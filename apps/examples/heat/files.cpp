#include "files.hpp"

#include <algorithm>
#include <sstream>

namespace heat {

odeon::task<stored_field> open_input(odeon::runtime& rt, std::filesystem::path path) {
  const odeon::io::file file = co_await odeon::io::file::open(rt.world(), path);
  const odeon::io::blob<double> u = co_await file.open_blob<double>("/u");
  const odeon::io::extents shape = u.shape();
  if (shape.size() != 3 || std::ranges::min(shape) == 0 ||
      shape[0] * shape[1] * shape[2] > most_cells) {
    std::ostringstream cause;
    cause << path << ": dataset \"/u\" has the shape " << to_string(shape)
          << ", but a field has three axes and 1 to 2^48 cells";
    throw odeon::error{odeon::errc::invalid_argument, cause.str()};
  }
  co_return stored_field{file, u};
}

odeon::task<stored_field> create_output(odeon::runtime& rt, std::filesystem::path path, triple size,
                                        bool may_overwrite) {
  const odeon::io::file_options options{.overwrite = may_overwrite};
  const odeon::io::file file = co_await odeon::io::file::create(rt.world(), path, options);
  const odeon::io::blob_options<double> growing{.extendible = true};
  const odeon::io::blob<double> u =
      co_await file.create_blob<double>("/u", {0, size[0], size[1], size[2]}, growing);
  co_await file.flush();
  co_return stored_field{file, u};
}

}  // namespace heat
