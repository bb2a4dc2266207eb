#include "storage/inheritance.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <sstream>
#include <string>

#include "storage/system_calls.hpp"

namespace odeon::io::detail {
namespace {

using extended_attributes = std::map<std::string, std::string>;

constexpr mode_t owner_only = S_IRUSR | S_IWUSR;
constexpr const char* acl_attribute = "system.posix_acl_access";
constexpr const char* lustre_layout = "lustre.lov";
/// These vouch for the old contents, or repeat the layout.
constexpr std::array never_inherited{"security.capability", "security.evm", "security.ima",
                                     "trusted.lov"};

/// False if this user or this file system cannot do such a thing. Throws any other failure.
bool is_allowed(long outcome) {
  if (outcome >= 0) return true;
  // A FUSE file system answers ENOSYS for an operation that it lacks.
  constexpr std::array refusals{EPERM, EACCES, ENOTSUP, ENOSYS, EINVAL, ENODATA};
  if (std::ranges::count(refusals, errno) == 0) throw_errno();
  return false;
}

std::optional<struct stat> status_if_there(const std::filesystem::path& path) {
  struct stat facts{};
  if (::stat(path.c_str(), &facts) == 0) return facts;
  if (errno != ENOENT) throw_errno();
  return std::nullopt;
}

extended_attributes attributes_of(const std::filesystem::path& path) {
  std::string buffer(std::max(XATTR_LIST_MAX, XATTR_SIZE_MAX), '\0');
  const ssize_t listed = ::listxattr(path.c_str(), buffer.data(), buffer.size());
  if (!is_allowed(listed)) return {};
  std::istringstream names{buffer.substr(0, static_cast<std::size_t>(listed))};
  extended_attributes found;
  for (std::string name; std::getline(names, name, '\0');) {
    if (std::ranges::count(never_inherited, name) != 0) continue;
    const ssize_t size = ::getxattr(path.c_str(), name.c_str(), buffer.data(), buffer.size());
    if (is_allowed(size)) found[name] = buffer.substr(0, static_cast<std::size_t>(size));
  }
  return found;
}

/// In another group than the model's, the group and the others get only what both had.
mode_t permissions_for(const struct stat& heir, const struct stat& model) noexcept {
  if (heir.st_gid == model.st_gid) return model.st_mode & ACCESSPERMS;
  const mode_t shared = model.st_mode & model.st_mode >> 3 & S_IRWXO;
  return (model.st_mode & S_IRWXU) | shared << 3 | shared;
}

odeon::detail::unique_fd open_heir(const std::filesystem::path& path, int flags, mode_t mode) {
  return odeon::detail::unique_fd{checked([&] {
    return ::open(path.c_str(), flags | O_RDWR | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK, mode);
  })};
}

void hand_down(int heir, const struct stat& model, extended_attributes attributes) {
  if (!is_allowed(::fchown(heir, model.st_uid, model.st_gid)))
    is_allowed(::fchown(heir, static_cast<uid_t>(-1), model.st_gid));
  struct stat facts{};
  checked([&] { return ::fstat(heir, &facts); });

  // The folder may have given it an ACL that the model lacks. The model's would set the permissions
  // too, so it comes last, and only in the model's group.
  is_allowed(::fremovexattr(heir, acl_attribute));
  const auto acl = attributes.extract(acl_attribute);
  const auto set = [heir](const std::string& name, const std::string& value) {
    is_allowed(::fsetxattr(heir, name.c_str(), value.data(), value.size(), 0));
  };
  for (const auto& [name, value] : attributes) set(name, value);
  if (acl && facts.st_gid == model.st_gid) set(acl.key(), acl.mapped());
  // The other ranks still have to open it.
  is_allowed(::fchmod(heir, permissions_for(facts, model) | owner_only));
}

}  // namespace

odeon::detail::unique_fd create_heir(const std::filesystem::path& path,
                                     const std::filesystem::path& model) {
  const std::optional<struct stat> facts = status_if_there(model);
  if (!facts) return open_heir(path, O_CREAT | O_EXCL, DEFFILEMODE);
  extended_attributes attributes = attributes_of(model);
  const auto layout = attributes.extract(lustre_layout);
  odeon::detail::unique_fd heir;
  // Lustre fixes a file's layout when it is first opened.
  if (layout) {
    checked([&] { return ::mknod(path.c_str(), S_IFREG | owner_only, 0); });
  } else {
    heir = open_heir(path, O_CREAT | O_EXCL, owner_only);
  }
  try {
    if (layout) {
      const std::string& value = layout.mapped();
      is_allowed(::lsetxattr(path.c_str(), lustre_layout, value.data(), value.size(), 0));
      heir = open_heir(path, 0, 0);
    }
    hand_down(heir.get(), *facts, std::move(attributes));
  } catch (const error&) {
    ::unlink(path.c_str());
    throw;
  }
  return heir;
}

void inherit_permissions(const std::filesystem::path& path, const std::filesystem::path& model) {
  const std::optional<struct stat> old = status_if_there(model);
  const std::optional<struct stat> heir = status_if_there(path);
  if (old && heir) is_allowed(::chmod(path.c_str(), permissions_for(*heir, *old)));
}

}  // namespace odeon::io::detail
