// The other process of processes_test.cpp. Its file is in the variable GALLERY.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <truenear/truenear.hpp>

#include "base/os/paths.hpp"
#include "base/os/process.hpp"
#include "rows.hpp"

namespace {

namespace os = truenear::os;
using truenear::test::add_rows;
using truenear::test::kRowDim;

// It uses the file system, the back ends and the pool before the library's own globals are made,
// since a static library's come last.
const bool kWorksBeforeMain = [] {
  truenear::Gallery gallery(kRowDim, truenear::Metric::l2, {.threads = 2});
  add_rows(gallery, 0, 5000);
  try {
    return !truenear::open("no such file").path();
  } catch (const truenear::FileError&) {
    return truenear::test::finds_each(gallery, 0, 200) && !truenear::backends().empty();
  }
}();

int act(const std::string& action, int first, const std::filesystem::path& path) {
  if (action == "share") {
    truenear::Gallery gallery =
        truenear::share(path, kRowDim, truenear::Metric::l2, std::chrono::minutes(5));
    for (int row = first; row < first + 30; ++row) {
      add_rows(gallery, row, row + 1);
      if (row % 5 == 0) gallery.compact();
    }
    return 0;
  }
  truenear::Gallery gallery = truenear::open(path, truenear::OpenMode::write);
  if (action == "remove") gallery.remove(truenear::test::ids_from(0, first));
  if (action == "compact") gallery.compact();
  if (action == "die") {
    const truenear::Transaction unfinished = gallery.transaction();
    add_rows(gallery, first, first + 3000);
    std::_Exit(9);
  }
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  const std::string action = arguments[1];
  if (action == "early") return kWorksBeforeMain ? 0 : 1;
  if (action == "echo") {
    for (int index = 2; index < count; ++index) std::printf("[%s]", arguments[index]);
    std::fflush(stdout);
    std::fprintf(stderr, " %s in %s", os::environment_variable("GALLERY").c_str(),
                 os::text_of(std::filesystem::current_path().filename()).c_str());
    return 7;
  }
  try {
    return act(action, std::stoi(arguments[2]),
               os::native_path(os::environment_variable("GALLERY")));
  } catch (const truenear::LockedError&) {
    return 4;
  } catch (const truenear::Error& error) {
    std::puts(error.what());
    return 1;
  }
}
