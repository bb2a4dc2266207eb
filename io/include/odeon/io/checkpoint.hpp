#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "odeon/io/detail/checkpoint/checkpoint_part.hpp"
#include "odeon/io/options.hpp"
#include "odeon/runtime/actor_array.hpp"
#include "odeon/runtime/dist.hpp"

namespace odeon::io {

namespace detail {
class obligation;
}

/// Actor arrays, containers and `dist` values that are saved together, in one HDF5 file. Every rank
/// makes one alike, and calls it on the master persona. It keeps alive what is added. A `save` or
/// `restore` may outlive it, and the end of the job waits for one.
///
/// `save` and `restore` are collective over the world, and no other collective of the world may
/// start while they run. Both first wait as `runtime::quiesce` does. Every rank gets the same
/// outcome, unless one is lost.
class checkpoint {
 public:
  /// `program` says whose file it is, and a restore needs the same. Put in it whatever must not
  /// differ, such as the units of a field. Of the options, `overwrite` and `append` are
  /// ignored.
  checkpoint(runtime& rt, std::filesystem::path path, std::string program,
             const file_options& options = {});

  /// A name has only letters, digits, `_` and `-`, and is used once. The elements' state needs
  /// `inspect`. Neither it nor a `dist` value may hold an actor's handle.
  void add(std::string name, const actor_array& array);
  template <class T>
  void add(std::string name, dist<T>& value) {
    add(detail::part_for(std::move(name), value));
  }

  /// A `dist_map`, `dist_set` or `dist_bag` that every rank has. It must live until a restore ends.
  template <odeon::detail::spread_container Container>
  void add(std::string name, const Container& whole) {
    add(detail::part_for(std::move(name), whole));
  }

  /// Replaces the file in one step, so that a kill or a power cut leaves the old one or the new. It
  /// does not replace a file that is no checkpoint of this program.
  task<> save();

  /// Gives false if there is no file. Otherwise sets every element and value, whatever the number
  /// of ranks was. A `dist` whose ranks had different values needs the same number, and every type
  /// the same fields. If the file is refused, nothing has changed.
  task<bool> restore();

 private:
  void add(detail::checkpoint_part part);
  static task<> save_copy(checkpoint self, detail::obligation duty);
  static task<bool> restore_copy(checkpoint self, detail::obligation duty);

  runtime& rt_;
  std::filesystem::path path_;
  std::string program_;
  file_options options_;
  std::vector<detail::checkpoint_part> parts_;
  /// Whether the file is known to be this program's.
  std::shared_ptr<bool> is_ours_ = std::make_shared<bool>(false);
};

}  // namespace odeon::io
