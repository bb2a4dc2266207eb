#include "memory/shared_pages.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <string>

#include "base/random.hpp"

namespace odeon::fabric {
namespace {

/// Beyond any address space, and far from overflowing.
constexpr std::size_t largest_size = std::size_t{1} << 60;

std::string file_name(std::uint64_t id) {
  return fmt::format("odeon-{:016x}", id);
}

std::size_t whole_pages(std::size_t size) noexcept {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  return (size + page - 1) / page * page;
}

std::size_t file_size(std::size_t size) noexcept {
  return whole_pages(size) + sizeof(*page_view::seal);
}

result<page_view> map_file(const unique_fd& file, std::size_t size) {
  auto mapped = shm::mapping::open(file, file_size(size));
  if (!mapped) return mapped.error();
  std::byte* const start = &mapped->as<std::byte>();
  return page_view{{start, size},
                   reinterpret_cast<std::atomic<std::uint64_t>*>(start + whole_pages(size)),
                   std::make_shared<shm::mapping>(std::move(*mapped))};
}

}  // namespace

std::optional<page_view> map_pages(const memory_key& key) {
  const key_route route = key_route::of(key);
  if (route.pid == 0) return std::nullopt;
  // The number may by now stand for any file. O_PATH holds on to it without opening it.
  const std::string theirs = fmt::format("/proc/{}/fd/{}", route.pid, route.descriptor);
  const unique_fd held{::open(theirs.c_str(), O_PATH | O_CLOEXEC)};
  if (!held) return std::nullopt;
  const std::string ours = fmt::format("/proc/self/fd/{}", held.get());
  std::array<char, 64> target{};
  if (::readlink(ours.c_str(), target.data(), target.size() - 1) < 0 ||
      target.data() != fmt::format("/memfd:{} (deleted)", file_name(key.id)))
    return std::nullopt;
  const unique_fd file{::open(ours.c_str(), O_RDWR | O_CLOEXEC)};
  if (!file) return std::nullopt;
  auto view = map_file(file, route.size);
  if (!view) return std::nullopt;
  return std::move(*view);
}

shared_pages::state::~state() {
  if (is_ours()) ::madvise(view_.memory.data(), whole_pages(view_.memory.size()), MADV_REMOVE);
}

void shared_pages::state::publish(std::uint64_t id, bool for_others, key_route& route) noexcept {
  view_.seal->store(id);
  route.is_shared = 1;
  if (for_others) {
    route.pid = ::getpid();
    route.descriptor = file_.get();
  } else {
    file_ = {};
  }
}

void shared_pages::state::retire() const noexcept {
  if (is_ours()) view_.seal->store(0);
}

result<shared_pages> shared_pages::create(std::size_t size) {
  const auto no_room = [&](std::string_view why) {
    return error{errc::out_of_memory, fmt::format("{} bytes of shared pages: {}", size, why)};
  };
  if (size > largest_size) return no_room("no address space is that large");
  const result<std::uint64_t> id = random_word();
  if (!id) return id.error();
  auto file = shm::create_segment(file_size(size), file_name(*id).c_str());
  if (!file) return file.error();
  auto view = map_file(*file, size);
  if (!view) return no_room(view.error().what());
  return shared_pages{std::make_unique<state>(*id, std::move(*file), std::move(*view))};
}

shared_pages::shared_pages(std::unique_ptr<state> made) noexcept : state_{std::move(made)} {}
shared_pages::shared_pages(shared_pages&&) noexcept = default;
shared_pages& shared_pages::operator=(shared_pages&&) noexcept = default;
shared_pages::~shared_pages() = default;

std::span<std::byte> shared_pages::memory() const noexcept {
  return state_ ? state_->view().memory : std::span<std::byte>{};
}

}  // namespace odeon::fabric
