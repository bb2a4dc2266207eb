#include "storage/gated_storage.hpp"

#include <algorithm>
#include <set>

#include "odeon/fabric/error.hpp"

namespace odeon::io::detail {
namespace {

using odeon::detail::disk_gate;

error dead_rank() {
  return {errc::shutdown, "the rank is dead"};
}

class gated_file final : public stored_file {
 public:
  gated_file(std::unique_ptr<stored_file> real, disk_gate& gate, std::set<gated_file*>& open)
      : real_{std::move(real)}, gate_{gate}, open_{open} {
    if (gate_.is_simulated) open_.insert(this);
  }
  gated_file(const gated_file&) = delete;
  gated_file& operator=(const gated_file&) = delete;
  ~gated_file() override {
    if (gate_.is_simulated) open_.erase(this);
  }

  /// That also ends its lock.
  void close() noexcept { real_.reset(); }

  void read(std::uint64_t offset, std::span<std::byte> into) override { real().read(offset, into); }
  void write(std::uint64_t offset, std::span<const fabric::bytes> parts) override {
    std::uint64_t end = offset;
    for (const fabric::bytes& each : parts) end += each.size();
    admit(true, end).write(offset, parts);
  }
  std::uint64_t size() override { return real().size(); }
  void resize(std::uint64_t size) override { admit(false, size).resize(size); }
  void reserve(std::uint64_t offset, std::uint64_t size) override {
    admit(false, offset + size).reserve(offset, size);
  }
  void sync() override {
    if (!gate_.is_simulated) real().sync();
  }
  void write_back() override { real().write_back(); }
  bool try_lock(bool is_exclusive) override { return real().try_lock(is_exclusive); }

 private:
  stored_file& real() {
    if (!real_) throw dead_rank();
    return *real_;
  }

  stored_file& admit(bool is_write, std::uint64_t end) {
    gate_.admit(is_write, end - std::min(end, size()));
    return real();
  }

  std::unique_ptr<stored_file> real_;
  disk_gate& gate_;
  std::set<gated_file*>& open_;
};

class gated_storage final : public storage {
 public:
  explicit gated_storage(disk_gate& gate) : gate_{gate} {
    gate.on_death = [this] { std::ranges::for_each(open_, &gated_file::close); };
  }

  std::unique_ptr<stored_file> open(const std::filesystem::path& path, mode how) override {
    return std::make_unique<gated_file>(real().open(path, how), gate_, open_);
  }
  std::unique_ptr<stored_file> create_like(const std::filesystem::path& path,
                                           const std::filesystem::path& model) override {
    return std::make_unique<gated_file>(real().create_like(path, model), gate_, open_);
  }
  void rename(const std::filesystem::path& from, const std::filesystem::path& to,
              bool may_replace) override {
    real().rename(from, to, may_replace);
  }
  void remove(const std::filesystem::path& path) override { real().remove(path); }
  void sync_folder(const std::filesystem::path& folder) override {
    if (!gate_.is_simulated) real().sync_folder(folder);
  }

 private:
  [[nodiscard]] storage& real() const {
    if (gate_.is_dead) throw dead_rank();
    return file_system();
  }

  disk_gate& gate_;
  /// Only in a simulation.
  std::set<gated_file*> open_;
};

}  // namespace

storage& choose_storage(storage* chosen, disk_gate* gate) {
  if (chosen != nullptr) return *chosen;
  if (gate == nullptr) return file_system();
  std::call_once(gate->made, [&] { gate->storage = std::make_shared<gated_storage>(*gate); });
  return *static_cast<gated_storage*>(gate->storage.get());
}

}  // namespace odeon::io::detail
