#pragma once

#include <atomic>
#include <functional>
#include <odeon/io.hpp>

namespace odeon::test {

/// The file system, with a hook in front of every call that changes it.
class watched_storage final : public io::storage {
 public:
  struct change {
    enum class kind : std::uint8_t {
      create,
      write,
      resize,
      reserve,
      sync,
      rename,
      remove,
      sync_folder
    };

    kind what;
    /// An open file keeps the one that it was opened by.
    std::filesystem::path path;
    std::filesystem::path new_path{};
    /// Of a write, or the size after a resize.
    std::uint64_t offset = 0;
    fabric::bytes data{};
    /// The real file of a write, for a hook that lets part of it through.
    io::stored_file* file = nullptr;
  };
  using hook = std::function<void(const change&)>;

  /// If the hook throws, the change is not made.
  explicit watched_storage(hook before) : before_{std::move(before)} {}

  std::unique_ptr<io::stored_file> open(const std::filesystem::path& path, mode how) override {
    ++opened;
    if (how == mode::create) before_({change::kind::create, path});
    return std::make_unique<watched_file>(io::file_system().open(path, how), path, before_);
  }
  std::unique_ptr<io::stored_file> create_like(const std::filesystem::path& path,
                                               const std::filesystem::path& model) override {
    before_({change::kind::create, path});
    return std::make_unique<watched_file>(io::file_system().create_like(path, model), path,
                                          before_);
  }
  void rename(const std::filesystem::path& from, const std::filesystem::path& to,
              bool may_replace) override {
    before_({change::kind::rename, from, to});
    io::file_system().rename(from, to, may_replace);
  }
  void remove(const std::filesystem::path& path) override {
    before_({change::kind::remove, path});
    io::file_system().remove(path);
  }
  void sync_folder(const std::filesystem::path& folder) override {
    before_({change::kind::sync_folder, folder});
  }
  bool is_coherent(const std::filesystem::path&) override { return !is_nfs; }

  bool is_nfs = false;
  std::atomic<int> opened{0};

 private:
  /// No test cuts the real power, so it never waits for the disk.
  class watched_file final : public io::stored_file {
   public:
    watched_file(std::unique_ptr<stored_file> real, std::filesystem::path path, const hook& before)
        : real_{std::move(real)}, path_{std::move(path)}, before_{before} {}

    void read(std::uint64_t offset, std::span<std::byte> into) override {
      real_->read(offset, into);
    }
    void write(std::uint64_t offset, std::span<const fabric::bytes> parts) override {
      for (const fabric::bytes& each : parts) {
        before_({change::kind::write, path_, {}, offset, each, real_.get()});
        real_->write(offset, {&each, 1});
        offset += each.size();
      }
    }
    std::uint64_t size() override { return real_->size(); }
    void resize(std::uint64_t size) override {
      before_({change::kind::resize, path_, {}, size});
      real_->resize(size);
    }
    void reserve(std::uint64_t offset, std::uint64_t size) override {
      before_({change::kind::reserve, path_, {}, offset + size});
      real_->reserve(offset, size);
    }
    void sync() override { before_({change::kind::sync, path_}); }
    bool try_lock(bool is_exclusive) override { return real_->try_lock(is_exclusive); }

   private:
    std::unique_ptr<stored_file> real_;
    std::filesystem::path path_;
    const hook& before_;
  };

  hook before_;
};

/// Makes the first half of a write, as a kill or a full disk may.
inline void tear(const watched_storage::change& next) {
  const fabric::bytes half = next.data.first(next.data.size() / 2);
  if (next.file != nullptr) next.file->write(next.offset, {&half, 1});
}

}  // namespace odeon::test
