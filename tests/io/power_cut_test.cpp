// A disk that keeps what was synced, and any part of the rest.

#include <fstream>
#include <map>
#include <random>

#include "io/watched_storage.hpp"
#include "io/wrecks.hpp"

namespace odeon::test {
namespace {

class volatile_disk {
 public:
  void note(const watched_storage::change& next) {
    using enum watched_storage::change::kind;
    const std::string name = next.path.filename();
    if (next.what == create) {
      names_[name] = opened_[name] = std::make_shared<contents>();
    } else if (next.what == rename) {
      names_[next.new_path.filename()] = opened_[next.new_path.filename()] = names_.at(name);
      names_.erase(name);
    } else if (next.what == remove) {
      names_.erase(name);
    } else if (next.what == sync_folder) {
      possible_names_.clear();
    } else {
      opened_.at(name)->note(next);
      return;
    }
    possible_names_.push_back(names_);
  }

  /// Writes one state that a power cut could leave now.
  void cut_power(const std::filesystem::path& folder, std::mt19937& random) const {
    for (const auto& [name, file] : possible_names_[random() % possible_names_.size()]) {
      std::string left = file->synced;
      for (const edit& each : file->edits)
        if (random() % 2 == 0) each.make(left);
      std::ofstream{folder / name, std::ios::binary} << left;
    }
  }

 private:
  struct edit {
    void make(std::string& bytes) const {
      bytes.resize(may_shrink ? offset : std::max(bytes.size(), offset + data.size()));
      bytes.replace(offset, data.size(), data);
    }

    std::size_t offset;
    std::string data;
    bool may_shrink;
  };

  struct contents {
    /// Each sector of a write lands on its own.
    void note(const watched_storage::change& next) {
      constexpr std::size_t sector = 512;
      using enum watched_storage::change::kind;
      if (next.what == sync) {
        for (const edit& each : std::exchange(edits, {})) each.make(synced);
      } else if (next.what != write) {
        edits.push_back({next.offset, {}, next.what == resize});
      }
      for (std::size_t done = 0; done < next.data.size(); done += edits.back().data.size()) {
        const std::size_t size =
            std::min(next.data.size() - done, sector - (next.offset + done) % sector);
        edits.push_back({next.offset + done,
                         {reinterpret_cast<const char*>(next.data.data()) + done, size},
                         false});
      }
    }

    std::string synced;
    std::vector<edit> edits;
  };

  using folder_state = std::map<std::string, std::shared_ptr<contents>>;

  folder_state names_;
  /// Every name that a file has had.
  folder_state opened_;
  /// Since the folder was last synced.
  std::vector<folder_state> possible_names_{1};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(power_cuts)

BOOST_AUTO_TEST_CASE(a_cut_after_every_change_in_turn_keeps_each_durable_flush) {
  const scratch_folder folder;
  wrecks left;
  volatile_disk model;
  std::mt19937 random{1};
  int flushed = -1;
  watched_storage disk{[&](const watched_storage::change& next) {
    model.note(next);
    if (flushed < 0) return;
    const std::filesystem::path path = left.next_path();
    model.cut_power(path.parent_path(), random);
    left.add(path, flushed);
  }};
  const history wanted{folder.path() / "history.h5", &disk, true,
                       [&](int step) { flushed = step; }};
  simulate(2, [&](runtime& rt) { return write_history(rt, wanted); });
  BOOST_TEST(left.check() > 5, "cuts that needed the journal");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
