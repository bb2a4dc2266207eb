// FILE: a program that links Odeon's own HDF5 and names one of its variables creates a file. It
// fails unless Odeon takes a private copy of that library exactly if it is not thread-safe.

#include <hdf5.h>

#include <odeon/io.hpp>
#include <odeon/odeon.hpp>

#include "support/file_contents.hpp"

namespace odeon::test {
namespace {

task<int> app(runtime& rt) {
  H5Pclose(H5Pcreate(H5P_FILE_ACCESS));
  const io::file file = co_await io::file::create(rt.world(), rt.args()[0]);
  co_await file.close();
  hbool_t is_thread_safe = false;
  H5is_library_threadsafe(&is_thread_safe);
  const bool is_shared =
      file_contents("/proc/self/maps").find("memfd:libhdf5") == std::string::npos;
  co_return is_shared == is_thread_safe ? 0 : 1;
}

}  // namespace
}  // namespace odeon::test

int main(int argc, char** argv) {
  return odeon::run(argc, argv, odeon::test::app);
}
