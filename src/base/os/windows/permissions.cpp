#include "base/os/windows/permissions.hpp"

#include <sddl.h>

#include <vector>

#include "base/os/windows/names.hpp"

namespace truenear::os {
namespace {

using LocalMemory = std::unique_ptr<void, decltype(&LocalFree)>;

// The owner or the access list, in Windows' own notation; empty if the file system has none.
std::wstring describe(HANDLE file, SECURITY_INFORMATION part) {
  DWORD bytes = 0;
  GetKernelObjectSecurity(file, part, nullptr, 0, &bytes);
  std::vector<std::byte> descriptor(bytes);
  wchar_t* text = nullptr;
  if (bytes == 0 || GetKernelObjectSecurity(file, part, descriptor.data(), bytes, &bytes) == 0 ||
      ConvertSecurityDescriptorToStringSecurityDescriptorW(descriptor.data(), SDDL_REVISION_1, part,
                                                           &text, nullptr) == 0) {
    return L"";
  }
  const LocalMemory freed(text, LocalFree);
  return text;
}

// Who may do what, whether or not that is inherited. It is empty for a null file.
std::wstring entries_of(HANDLE file) {
  std::wstring list = file != nullptr ? describe(file, DACL_SECURITY_INFORMATION) : L"";
  list.erase(0, list.find(L'('));
  for (size_t at = 0; (at = list.find(L";ID;", at)) != std::wstring::npos;) list.erase(at + 1, 2);
  return list;
}

// The server of a share may know this user only as the owner of the file that was just made.
std::wstring this_user_alone(HANDLE file, const std::string& path) {
  HANDLE opened = nullptr;
  OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened);
  const Handle token(opened);
  struct {
    TOKEN_USER user;
    std::byte room[SECURITY_MAX_SID_SIZE];
  } found{};
  DWORD bytes = 0;
  wchar_t* user = nullptr;
  if (!token || GetTokenInformation(token.get(), TokenUser, &found, sizeof(found), &bytes) == 0 ||
      ConvertSidToStringSidW(found.user.User.Sid, &user) == 0) {
    fail_for_last_error("set the permissions of", path);
  }
  const LocalMemory freed(user, LocalFree);
  const std::wstring entries = std::wstring(L"(A;;FA;;;SY)(A;;FA;;;") + user + L")";
  const std::wstring owner = describe(file, OWNER_SECURITY_INFORMATION);
  return owner.starts_with(L"O:") ? entries + L"(A;;FA;;;" + owner.substr(2) + L")" : entries;
}

// With no list, the file inherits its folder's.
Handle create(const std::wstring& path, const std::wstring& list) {
  SECURITY_ATTRIBUTES security{.nLength = sizeof(security)};
  if (!list.empty() &&
      ConvertStringSecurityDescriptorToSecurityDescriptorW(
          list.c_str(), SDDL_REVISION_1, &security.lpSecurityDescriptor, nullptr) == 0) {
    return nullptr;
  }
  Handle file = open_handle(path.c_str(), GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                            FILE_ATTRIBUTE_NORMAL, &security);
  const DWORD error = GetLastError();
  LocalFree(security.lpSecurityDescriptor);
  SetLastError(error);
  return file;
}

}  // namespace

// Two lists cannot be intersected without knowing who is in which group. So where the new file's
// would differ from the source's, it is for this user alone.
Created create_with_permissions(const std::string& path, HANDLE replaced, HANDLE source) {
  const std::wstring name = long_path(path);
  const std::wstring kept = entries_of(replaced);
  const std::wstring allowed = entries_of(source);
  Handle file = create(name, L"");
  if (!file) return {};
  const std::wstring inherited = entries_of(file.get());
  const std::wstring& wanted = kept.empty() ? inherited : kept;
  const bool is_private = !wanted.empty() && !allowed.empty() && wanted != allowed;
  if (!is_private && wanted == inherited) return {std::move(file)};
  // It is made anew, since a handle outlasts a change of the list. The P keeps the folder's out.
  const std::wstring list = L"D:P" + (is_private ? this_user_alone(file.get(), path) : wanted);
  file.reset();
  remove_file(path);
  return {create(name, list), is_private};
}

}  // namespace truenear::os
