// A library cannot be loaded twice from one file, and the loader's own ways to keep two apart fail
// here: `dlmopen` brings a second C library whose thread-local keys collide with the first's, and
// `RTLD_DEEPBIND` goes past a program's `malloc`. So the copy is a file in memory that binds to
// itself first, and this library's table of imports is pointed at it.

#include "hdf5/isolation.hpp"

#include <dlfcn.h>
#include <hdf5.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "odeon/fabric/detail/base/posix.hpp"

namespace odeon::io::detail {
namespace {

using loaded_library = std::unique_ptr<void, int (*)(void*)>;

/// Where this library keeps the address of one of HDF5's functions or variables.
struct imported_symbol {
  const char* name;
  void** address;
  bool is_variable;
};

[[noreturn]] void fail_to_isolate(const std::string& cause) {
  throw error{errc::unavailable,
              "HDF5 cannot be shared with the program, and a private copy fails to load: " + cause};
}

[[noreturn]] void fail_with_errno(const char* action) {
  fail_to_isolate(odeon::detail::system_failure(action).what());
}

loaded_library load_library(const char* path, int flags) {
  loaded_library loaded{::dlopen(path, flags | RTLD_LOCAL), &::dlclose};
  if (!loaded) fail_to_isolate(::dlerror());
  return loaded;
}

const link_map& library_at(const void* address) {
  Dl_info ignored{};
  link_map* found = nullptr;
  if (::dladdr1(address, &ignored, reinterpret_cast<void**>(&found), RTLD_DL_LINKMAP) == 0)
    fail_to_isolate("the loader does not know its library");
  return *found;
}

std::vector<imported_symbol> hdf5_imports_of(const link_map& library) {
  const auto entry = [&](std::int64_t tag) -> std::uintptr_t {
    for (const Elf64_Dyn* each = library.l_ld; each->d_tag != DT_NULL; ++each)
      if (each->d_tag == tag) return each->d_un.d_val;
    return 0;
  };
  // On most processors the loader has made these addresses absolute.
  const auto table = [&](std::int64_t tag) {
    return entry(tag) + (entry(tag) < library.l_addr ? library.l_addr : 0);
  };
  const auto* const symbols = reinterpret_cast<const Elf64_Sym*>(table(DT_SYMTAB));
  const auto* const names = reinterpret_cast<const char*>(table(DT_STRTAB));
  std::vector<imported_symbol> found;
  for (const auto& [start, size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    for (const Elf64_Rela& each : std::span{reinterpret_cast<const Elf64_Rela*>(table(start)),
                                            entry(size) / sizeof(Elf64_Rela)}) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(each.r_info)];
      const char* const name = names + symbol.st_name;
      if (std::string_view{name}.starts_with("H5"))
        found.push_back({name, reinterpret_cast<void**>(library.l_addr + each.r_offset),
                         ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT});
    }
  }
  return found;
}

template <class T>
T record_at(const std::string& image, std::size_t offset) {
  if (offset > image.size() || sizeof(T) > image.size() - offset)
    fail_to_isolate("its file is cut short");
  T record;
  std::memcpy(&record, &image[offset], sizeof record);
  return record;
}

/// Replaces the library's name by the mark that it binds to itself first. Without a name, the
/// loader does not give the copy to whoever asks for HDF5 later.
void make_private(std::string& image) {
  const auto head = record_at<Elf64_Ehdr>(image, 0);
  for (std::size_t index = 0; index < head.e_phnum; ++index) {
    const auto segment = record_at<Elf64_Phdr>(image, head.e_phoff + index * head.e_phentsize);
    if (segment.p_type != PT_DYNAMIC) continue;
    for (std::size_t at = segment.p_offset; at < segment.p_offset + segment.p_filesz;
         at += sizeof(Elf64_Dyn)) {
      if (record_at<Elf64_Dyn>(image, at).d_tag != DT_SONAME) continue;
      const Elf64_Dyn symbolic{DT_SYMBOLIC, {}};
      std::memcpy(&image[at], &symbolic, sizeof symbolic);
      return;
    }
  }
  fail_to_isolate("it has no soname");
}

/// What the copy needs is loaded already, for the original.
loaded_library load_private_copy(const char* path) {
  std::ostringstream contents;
  if (!(contents << std::ifstream{path, std::ios::binary}.rdbuf())) fail_with_errno(path);
  std::string image = std::move(contents).str();
  make_private(image);

  // It stays open, since the loader would take a later library with its number for this one.
  static const odeon::detail::unique_fd copy{::memfd_create("libhdf5", MFD_CLOEXEC)};
  if (!copy) fail_with_errno("memfd_create");
  for (std::size_t done = 0; done < image.size();) {
    const ssize_t written =
        ::pwrite(copy.get(), &image[done], image.size() - done, static_cast<off_t>(done));
    if (written <= 0) fail_with_errno("writing it to memory");
    done += static_cast<std::size_t>(written);
  }
  const std::string name = "/proc/self/fd/" + std::to_string(copy.get());
  return load_library(name.c_str(), RTLD_NOW | RTLD_NODELETE);
}

void redirect(const imported_symbol& symbol, void* target) {
  if (target == nullptr) fail_to_isolate(std::string{"it lacks "} + symbol.name);
  const auto page_size = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(symbol.address) & ~(page_size - 1);
  // The page may hold variables too, so it stays writable.
  if (::mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE) != 0)
    fail_with_errno("mprotect");
  *symbol.address = target;
}

void isolate_once() {
  const link_map& self = library_at(reinterpret_cast<const void*>(&isolate_once));
  const std::vector<imported_symbol> imports = hdf5_imports_of(self);
  // Through this handle, a lookup sees only what this library was linked to.
  const loaded_library linked = load_library(self.l_name, RTLD_LAZY | RTLD_NOLOAD);
  // A variable that the program names may have moved into the program by a copy relocation. HDF5
  // then uses it there too, so only the functions tell whether it is the same library.
  const auto is_as_linked = [&](const imported_symbol& each) {
    return each.is_variable || *each.address == ::dlsym(linked.get(), each.name);
  };
  hbool_t is_thread_safe = false;
  if (imports.empty() || (std::ranges::all_of(imports, is_as_linked) &&
                          H5is_library_threadsafe(&is_thread_safe) >= 0 && is_thread_safe))
    return;
  const loaded_library copy = load_private_copy(library_at(::dlsym(linked.get(), "H5open")).l_name);
  for (const imported_symbol& each : imports) redirect(each, ::dlsym(copy.get(), each.name));
}

}  // namespace

void isolate_hdf5() {
  static const bool is_done = (isolate_once(), true);
  static_cast<void>(is_done);
}

}  // namespace odeon::io::detail
