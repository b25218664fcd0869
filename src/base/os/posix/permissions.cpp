#include "base/os/posix/permissions.hpp"

#include <unistd.h>

#if defined(__APPLE__)
#include <sys/acl.h>
#else
#include <sys/xattr.h>
#endif

#include <algorithm>
#include <memory>

#include "base/file_failure.hpp"

namespace truenear::os {
namespace {

// An access list is kept in the system's own form, and is empty if the file has none.
#if defined(__APPLE__)
using Freed = std::unique_ptr<void, int (*)(void*)>;

std::string access_list_of(const Descriptor& file) {
  const Freed list(acl_get_fd_np(file.number, ACL_TYPE_EXTENDED), acl_free);
  const Freed text(list ? acl_to_text(static_cast<acl_t>(list.get()), nullptr) : nullptr, acl_free);
  return text ? static_cast<const char*>(text.get()) : "";
}

bool set_access_list(const Descriptor& file, const std::string& text) {
  const Freed list(text.empty() ? acl_init(0) : acl_from_text(text.c_str()), acl_free);
  return list && acl_set_fd_np(file.number, static_cast<acl_t>(list.get()), ACL_TYPE_EXTENDED) == 0;
}
#else
constexpr const char* kAccessList = "system.posix_acl_access";

std::string access_list_of(const Descriptor& file) {
  constexpr size_t kLongestAttribute = 65536;
  std::string list(kLongestAttribute, '\0');
  list.resize(static_cast<size_t>(
      std::max<ssize_t>(0, fgetxattr(file.number, kAccessList, list.data(), list.size()))));
  return list;
}

bool set_access_list(const Descriptor& file, const std::string& list) {
  return (list.empty() ? fremovexattr(file.number, kAccessList)
                       : fsetxattr(file.number, kAccessList, list.data(), list.size(), 0)) == 0;
}
#endif

// Of the permissions that the file may give, those that one of this group may give too.
mode_t shared_modes(const Descriptor& file, gid_t group) {
  // Under an access list, the mode shows the most that anyone may do, and not what a group may.
  if (!access_list_of(file).empty()) return 0700;
  const struct stat own = file.status();
  return static_cast<mode_t>(
      0700 | (own.st_mode & (group == own.st_gid ? 0077 : (own.st_mode & 07) * 011)));
}

}  // namespace

struct stat Descriptor::status() const {
  struct stat found {};
  if (fstat(number, &found) != 0) core::fail_for_errno("examine", path);
  return found;
}

bool take_permissions(const Descriptor& file, const Descriptor* replaced,
                      const Descriptor* source) {
  const struct stat wanted = (replaced != nullptr ? replaced : source)->status();
  // Only root may give a file away, and anyone may keep a group that they are in.
  const bool kept_group =
      (replaced != nullptr && fchown(file.number, wanted.st_uid, wanted.st_gid) == 0) ||
      fchown(file.number, static_cast<uid_t>(-1), wanted.st_gid) == 0;
  // The folder may have given the new file a list that the old one did not have.
  const std::string list = replaced != nullptr && kept_group ? access_list_of(*replaced) : "";
  if (!set_access_list(file, list) && !list.empty()) {
    core::fail_for_errno("set the permissions of", file.path);
  }
  const struct stat own = file.status();
  mode_t mode = (replaced != nullptr ? wanted : own).st_mode &
                (kept_group || replaced == nullptr ? 0777 : 0707);
  if (source != nullptr) mode &= shared_modes(*source, own.st_gid);
  if (mode != (own.st_mode & 0777) && fchmod(file.number, mode) != 0) {
    core::fail_for_errno("set the permissions of", file.path);
  }
  return replaced == nullptr || kept_group || (wanted.st_mode & 0070) == 0;
}

}  // namespace truenear::os
