#include "base/os/programs.hpp"

#include <algorithm>
#include <array>
#include <cwchar>

#include "base/failure.hpp"
#include "base/os/windows/api.hpp"
#include "base/scope_exit.hpp"

namespace truenear::os {
namespace {

// So that the C runtime splits the line into the same words. Backslashes are special only before a
// quotation mark.
std::wstring command_line(const std::vector<std::string>& words) {
  std::wstring line;
  for (const std::string& word : words) {
    line += line.empty() ? L"\"" : L" \"";
    size_t backslashes = 0;
    for (const wchar_t letter : wide(word)) {
      if (letter == L'"') line.append(backslashes + 1, L'\\');
      backslashes = letter == L'\\' ? backslashes + 1 : 0;
      line += letter;
    }
    line.append(backslashes, L'\\') += L'"';
  }
  return line;
}

// The entries one after another, each with its NUL.
std::wstring environment_block(const std::vector<std::string>& variables) {
  std::vector<std::wstring> entries(variables.size());
  std::ranges::transform(variables, entries.begin(), wide);
  wchar_t* const inherited = GetEnvironmentStringsW();
  const core::ScopeExit free_inherited([&] { FreeEnvironmentStringsW(inherited); });
  for (const wchar_t* entry = inherited; entry != nullptr && *entry != 0;
       entry += std::wcslen(entry) + 1) {
    const auto overrides = [&](const std::wstring& given) {
      return _wcsnicmp(given.c_str(), entry, given.find(L'=', 1) + 1) == 0;
    };
    if (std::ranges::none_of(entries, overrides)) entries.emplace_back(entry);
  }
  std::ranges::sort(entries, [](const std::wstring& left, const std::wstring& right) {
    return _wcsicmp(left.c_str(), right.c_str()) < 0;
  });
  std::wstring block;
  for (const std::wstring& entry : entries) block.append(entry) += L'\0';
  return block;
}

Handle start(const Command& command) {
  const auto check = [&](bool succeeded) {
    if (!succeeded) fail_for_last_error("start", command.words.front());
  };
  SECURITY_ATTRIBUTES inheritable{.nLength = sizeof(inheritable), .bInheritHandle = TRUE};
  const Handle input = open_handle(L"NUL", GENERIC_READ, OPEN_EXISTING, 0, &inheritable);
  const Handle output = open_handle(long_path(command.output).c_str(), GENERIC_WRITE, CREATE_ALWAYS,
                                    FILE_ATTRIBUTE_NORMAL, &inheritable);
  check(input && output);

  // The child gets these two, and none of the host program's handles.
  std::array<HANDLE, 2> handles{input.get(), output.get()};
  SIZE_T bytes = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &bytes);
  std::vector<std::byte> room(bytes);
  auto* const attributes = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(room.data());
  check(InitializeProcThreadAttributeList(attributes, 1, 0, &bytes) != 0);
  const core::ScopeExit destroy([&] { DeleteProcThreadAttributeList(attributes); });
  check(UpdateProcThreadAttribute(attributes, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, handles.data(),
                                  sizeof(handles), nullptr, nullptr) != 0);
  STARTUPINFOEXW startup{.StartupInfo = {.cb = sizeof(startup),
                                         .dwFlags = STARTF_USESTDHANDLES,
                                         .hStdInput = input.get(),
                                         .hStdOutput = output.get(),
                                         .hStdError = output.get()},
                         .lpAttributeList = attributes};

  const std::wstring program = wide(command.words.front());
  const std::wstring folder = wide(command.folder);
  std::wstring line = command_line(command.words);
  std::wstring variables = environment_block(command.variables);
  PROCESS_INFORMATION child{};
  check(CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                       EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT | CREATE_NO_WINDOW,
                       variables.data(), folder.c_str(), &startup.StartupInfo, &child) != 0);
  CloseHandle(child.hThread);
  return Handle(child.hProcess);
}

}  // namespace

bool is_program(const std::string& path) {
  const DWORD attributes = GetFileAttributesW(long_path(path).c_str());
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0;
}

std::string run_program(Command command) {
  const Handle child = start(command);
  DWORD code = 0;
  if (WaitForSingleObject(child.get(), INFINITE) != WAIT_OBJECT_0 ||
      GetExitCodeProcess(child.get(), &code) == 0) {
    fail_for_last_error("wait for", command.words.front());
  }
  return code == 0 ? "" : core::concat("exited with ", code);
}

}  // namespace truenear::os
