#pragma once

#include <numeric>

#include "io/h5py.hpp"
#include "support/scratch_folder.hpp"
#include "support/simulated.hpp"

namespace odeon::test {

/// `count` numbers from `first` on.
inline std::vector<double> counting(std::size_t count, double first = 0) {
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

/// The fixture of a test that has one file.
struct one_file {
  /// Every rank creates the file, runs the body and closes it.
  void with_file(int ranks, const std::function<task<>(runtime&, io::file)>& body,
                 const io::file_options& options = {}) const {
    simulate(ranks, [&](runtime& rt) -> task<> {
      const io::file file = co_await io::file::create(rt.world(), path, options);
      co_await body(rt, file);
      co_await file.close();
    });
  }

  /// The same with the dataset "/u" of doubles.
  void with_blob(int ranks, const io::extents& shape,
                 const std::function<task<>(runtime&, io::file, io::blob<double>)>& body,
                 const io::file_options& options = {}) const {
    const auto create = [&](runtime& rt, io::file file) -> task<> {
      const io::blob<double> u = co_await file.create_blob<double>("/u", shape);
      co_await body(rt, file, u);
    };
    with_file(ranks, create, options);
  }

  void check_u(const io::extents& shape, const std::vector<double>& elements) const {
    check_holds(path, {dataset_entry("/u", shape, elements)});
  }

  scratch_folder folder;
  std::string path = folder.path() / "file.h5";
};

}  // namespace odeon::test
