#include "launch/this_process.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <span>

#include "odeon/fabric/detail/base/posix.hpp"

namespace odeon::detail {
namespace {

std::string build_id_in(std::span<const unsigned char> notes, std::size_t alignment) {
  const auto aligned = [alignment](std::size_t at) { return (at + alignment - 1) & -alignment; };
  ElfW(Nhdr) note{};
  for (std::size_t at = 0; at + sizeof note <= notes.size();) {
    std::memcpy(&note, &notes[at], sizeof note);
    const std::size_t name = at + sizeof note;
    const std::size_t content = aligned(name + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
        std::memcmp(&notes[name], ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
      return fmt::format("{:02x}", fmt::join(notes.subspan(content, note.n_descsz), ""));
    at = aligned(content + note.n_descsz);
  }
  return {};
}

std::string build_id_of(const dl_phdr_info& object) {
  for (const auto& segment : std::span{object.dlpi_phdr, object.dlpi_phnum}) {
    if (segment.p_type != PT_NOTE) continue;
    const auto* notes = reinterpret_cast<const unsigned char*>(object.dlpi_addr + segment.p_vaddr);
    std::string id = build_id_in({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return id;
  }
  return {};
}

/// The executable comes first.
std::vector<dl_phdr_info> loaded_objects() {
  std::vector<dl_phdr_info> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* out) {
        static_cast<std::vector<dl_phdr_info>*>(out)->push_back(*object);
        return 0;
      },
      &objects);
  return objects;
}

}  // namespace

std::string binary_identity() {
  return build_id_of(loaded_objects().front());
}

std::size_t libraries_identity() {
  std::size_t sum = 0;
  for (const dl_phdr_info& object : loaded_objects())
    if (std::filesystem::path{object.dlpi_name}.filename().native().starts_with("libodeon_"))
      sum += std::hash<std::string>{}(build_id_of(object));
  return sum;
}

std::string kernel_identity() {
  constexpr const char* path = "/proc/sys/kernel/random/boot_id";
  std::string boot;
  if (std::ifstream file{path}; !(file >> boot)) throw system_failure(path);
  return boot;
}

std::string container_identity() {
  constexpr const char* path = "/proc/thread-self/ns/net";
  struct stat network{};
  if (::stat(path, &network) != 0) throw system_failure(path);
  return fmt::format("{:x}/{:x}", network.st_ino, ::geteuid());
}

std::vector<int> thread_ids() {
  std::vector<int> ids;
  std::error_code unreadable;
  const std::filesystem::directory_iterator tasks{"/proc/self/task", unreadable};
  if (unreadable) throw system_failure("cannot read /proc/self/task", unreadable.value());
  for (const auto& task : tasks) ids.push_back(std::stoi(task.path().filename()));
  std::ranges::sort(ids);
  return ids;
}

void kill_this_process_after(std::chrono::seconds delay) noexcept {
  sigevent action{};
  action.sigev_notify = SIGEV_SIGNAL;
  action.sigev_signo = SIGKILL;
  const itimerspec once{.it_interval = {}, .it_value = {delay.count(), 0}};
  if (timer_t timer{}; ::timer_create(CLOCK_MONOTONIC, &action, &timer) == 0)
    ::timer_settime(timer, 0, &once, nullptr);
}

signals_blocked::signals_blocked() noexcept {
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before_);
}

signals_blocked::~signals_blocked() {
  ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
}

}  // namespace odeon::detail
