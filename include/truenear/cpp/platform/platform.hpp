// What the loader needs from an operating system. Each system's header defines:
//
//   kListSeparator        what lies between the folders of a variable
//   library_names()       the library's file names, the preferred one first
//   variable(name)        its value; empty if unset, and in a set-uid program
//   module_file()         the absolute path of the module that holds this code; empty if unknown
//   is_absolute(path), exists(path)
//   is_trusted(folder)    false if loading from it would hand this process's privileges to others
//   substitutes_for_system_loader()
//                         none if opening by name cannot reach the working directory; otherwise the
//                         folders to search in its place
//   open(file), find_symbol(handle, name), close(handle)
#ifndef TRUENEAR_CPP_PLATFORM_PLATFORM_HPP
#define TRUENEAR_CPP_PLATFORM_PLATFORM_HPP

#if defined(_WIN32)
#include "windows.hpp"
#else
#include "posix.hpp"
#endif

#endif
