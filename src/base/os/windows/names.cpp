#include "base/os/windows/names.hpp"

#include <atomic>
#include <cstring>
#include <cwchar>

#include "base/os/process.hpp"
#include "base/os/windows/locks.hpp"
#include "base/scope_exit.hpp"

namespace truenear::os {
namespace {

std::wstring waiting_name(const std::wstring& path) { return path + L".tn-new"; }

std::wstring folder_of(const std::wstring& path) { return path.substr(0, path.rfind(L'\\') + 1); }

// Changes the path to one in the same folder that no file has.
void make_grave(FixedPath& path) {
  static std::atomic<unsigned> serial{0};
  std::array<wchar_t, 64> name{};
  std::swprintf(name.data(), name.size(), L".truenear-%u-%u-%u.deleted", unsigned{process_id()},
                static_cast<unsigned>(GetTickCount64()), serial++);
  path.set_file_name(name.data());
}

bool move_file(const wchar_t* from, const wchar_t* to, DWORD flags = 0) {
  return despite_scanners(
      [&] { return MoveFileExW(from, to, flags | MOVEFILE_WRITE_THROUGH) != 0; });
}

bool is_there(const std::wstring& path) {
  const DWORD error = GetLastError();
  const bool is_found =
      GetFileAttributesW(path.c_str()) != INVALID_FILE_ATTRIBUTES || !is_missing(GetLastError());
  SetLastError(error);
  return is_found;
}

bool is_taken(DWORD error) { return error == ERROR_ALREADY_EXISTS || error == ERROR_FILE_EXISTS; }

// The file goes when the last handle on it is closed.
void delete_later(const wchar_t* path) {
  open_handle(path, DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE);
}

// The name of a deleted file stays taken for as long as the file is open, so it gets another first.
// Someone who is clearing up may then be the one to delete it.
bool bury(HANDLE file, FixedPath& grave) {
  make_grave(grave);
  if (!grave.give_to(file, 0)) return false;
  delete_later(grave.c_str());
  return true;
}

// Its writer holds the lock of a waiting file until it is done.
void remove_abandoned_replacement(const std::wstring& path) {
  const std::wstring waiting = waiting_name(path);
  const Handle file = open_handle(waiting.c_str(), DELETE | GENERIC_READ);
  if (!file || !try_lock_for_writer(file.get(), narrow(waiting))) return;
  const core::ScopeExit unlock([&] { unlock_for_writer(file.get()); });
  FixedPath grave(path);
  if (is_there(path) && is_named(file.get(), waiting)) bury(file.get(), grave);
}

bool replace_in_one_step(const std::wstring& from, const std::wstring& to) {
  // These work on NTFS since Windows 10, version 1607.
  constexpr DWORD kReplace = 1;
  constexpr DWORD kEvenIfOpen = 2;
  if (const Handle file = open_handle(from.c_str(), DELETE)) {
    if (FixedPath(to).give_to(file.get(), kReplace | kEvenIfOpen)) return true;
  }
  return move_file(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING);
}

// The caller has the lock of `from`.
bool replace_in_steps(const std::wstring& from, const std::wstring& to) {
  const DWORD attributes = GetFileAttributesW(to.c_str());
  if (attributes != INVALID_FILE_ATTRIBUTES &&
      (attributes & (FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_DIRECTORY)) != 0) {
    SetLastError(ERROR_ACCESS_DENIED);
    return false;
  }
  constexpr int kAttempts = 1000;
  const std::wstring waiting = waiting_name(to);
  FixedPath grave(to);
  make_grave(grave);
  for (int attempt = 0; !move_file(from.c_str(), waiting.c_str()); ++attempt) {
    if (!is_taken(GetLastError()) || attempt == kAttempts) return false;
    remove_abandoned_replacement(to);
    Sleep(1);
  }
  // Another process may take the last step for us, or put a file of its own in the gap.
  for (int attempt = 0; attempt < kAttempts && is_there(waiting); ++attempt) {
    delete_later(grave.c_str());
    make_grave(grave);
    if (!move_file(to.c_str(), grave.c_str()) && !is_missing(GetLastError())) break;
    if (!move_file(waiting.c_str(), to.c_str()) && !is_taken(GetLastError())) break;
  }
  const DWORD error = GetLastError();
  if (!is_there(waiting)) {
    delete_later(grave.c_str());
    return true;
  }
  // If the old file cannot have its path back, the new one waits for the next opening.
  move_file(grave.c_str(), to.c_str());
  if (is_there(to)) move_file(waiting.c_str(), from.c_str());
  SetLastError(error);
  return false;
}

// Wine gives 0 for a file that has been renamed through another handle.
bool may_be_one_volume(uint64_t one, uint64_t other) {
  return one == other || one == 0 || other == 0;
}

bool is_same_file(HANDLE one, HANDLE other) {
  // ReFS needs these longer numbers, and FAT lacks them.
  FILE_ID_INFO long_ids[2]{};
  if (GetFileInformationByHandleEx(one, FileIdInfo, &long_ids[0], sizeof(FILE_ID_INFO)) != 0 &&
      GetFileInformationByHandleEx(other, FileIdInfo, &long_ids[1], sizeof(FILE_ID_INFO)) != 0) {
    return may_be_one_volume(long_ids[0].VolumeSerialNumber, long_ids[1].VolumeSerialNumber) &&
           std::memcmp(&long_ids[0].FileId, &long_ids[1].FileId, sizeof(FILE_ID_128)) == 0;
  }
  BY_HANDLE_FILE_INFORMATION ids[2]{};
  return GetFileInformationByHandle(one, &ids[0]) != 0 &&
         GetFileInformationByHandle(other, &ids[1]) != 0 &&
         may_be_one_volume(ids[0].dwVolumeSerialNumber, ids[1].dwVolumeSerialNumber) &&
         ids[0].nFileIndexHigh == ids[1].nFileIndexHigh &&
         ids[0].nFileIndexLow == ids[1].nFileIndexLow;
}

}  // namespace

bool is_named(HANDLE file, const std::wstring& path) {
  const Handle named = open_handle(path.c_str(), FILE_READ_ATTRIBUTES);
  return named && is_same_file(file, named.get());
}

bool rename_file(const std::string& from, const std::string& to, bool replace) {
  const std::wstring source = long_path(from);
  const std::wstring target = long_path(to);
  if (!replace) {
    finish_replacing(target);
    if (move_file(source.c_str(), target.c_str())) return true;
    if (is_taken(GetLastError())) return false;
  } else if (replace_in_one_step(source, target) ||
             (GetLastError() == ERROR_ACCESS_DENIED && replace_in_steps(source, target))) {
    return true;
  }
  fail_for_last_error("replace", to);
}

void remove_file(const std::string& path) {
  FixedPath name(path);
  const Handle file = open_handle(name.c_str(), DELETE);
  if (file ? !bury(file.get(), name) : !is_missing(GetLastError()))
    fail_for_last_error("remove", path);
}

bool finish_replacing(const std::wstring& path) {
  return move_file(waiting_name(path).c_str(), path.c_str()) || is_taken(GetLastError());
}

void clear_up_beside(const std::wstring& path) {
  remove_abandoned_replacement(path);
  const std::wstring folder = folder_of(path);
  WIN32_FIND_DATAW found{};
  HANDLE search = FindFirstFileW((folder + L".truenear-*.deleted").c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) return;
  const core::ScopeExit end_search([&] { FindClose(search); });
  do {
    delete_later((folder + found.cFileName).c_str());
  } while (FindNextFileW(search, &found) != 0);
}

}  // namespace truenear::os
