#pragma once

#include "io/h5py.hpp"
#include "io/history.hpp"
#include "support/scratch_folder.hpp"
#include "support/simulated.hpp"

namespace odeon::test {

/// The files that failed runs of `write_history` have left.
class wrecks {
 public:
  /// In a new folder.
  std::string next_path() {
    const std::filesystem::path own = folder_.path() / std::to_string(++folders_);
    std::filesystem::create_directory(own);
    return own / "history.h5";
  }

  /// `flushed` is the last step that any rank was told of, or -1.
  void add(const std::string& path, int flushed) {
    if (!std::filesystem::exists(path)) {
      BOOST_TEST(flushed == -1, path << " is missing");
      return;
    }
    paths_.push_back(path);
    flushed_.push_back(flushed);
  }

  /// Each file, once recovered, must hold its last step or the next. A copy that is only opened
  /// must take the remaining steps. Before that, h5py must find one of the two, or else refuse a
  /// file that needs its journal. Gives how many needed their journal.
  int check() const {
    int replayed = 0;
    words copies;
    const words unrecovered = describe(paths_);
    std::vector<bool> needs_journal;
    for (const std::filesystem::path path : paths_) {
      const std::filesystem::path folder = std::filesystem::path{path.parent_path()} += "-copy";
      std::filesystem::copy(path.parent_path(), folder);
      copies.push_back(folder / path.filename());
      BOOST_TEST_INFO_SCOPE(path);
      simulate(2, [&](runtime& rt) { return finish_history(rt, copies.back()); });
      needs_journal.push_back(io::recover(path).value());
      replayed += needs_journal.back() ? 1 : 0;
    }
    const words found = describe(paths_ + copies);
    for (std::size_t at = 0; at < paths_.size(); ++at) {
      const int step = flushed_[at];
      const auto is_whole = [step](const std::string& seen) {
        return seen == describe_history(std::max(step, 0)) || seen == describe_history(step + 1);
      };
      BOOST_TEST(is_whole(found[at]), paths_[at] << " after step " << step << " has " << found[at]);
      BOOST_TEST((is_whole(unrecovered[at]) ||
                  (needs_journal[at] && contains(unrecovered[at], "bad superblock version"))),
                 paths_[at] << " before it is recovered has " << unrecovered[at]);
      BOOST_TEST(found[paths_.size() + at] == describe_history(history_steps),
                 copies[at] << " has " << found[paths_.size() + at]);
    }
    return replayed;
  }

 private:
  scratch_folder folder_;
  int folders_ = 0;
  words paths_;
  std::vector<int> flushed_;
};

}  // namespace odeon::test
