// Keeps places in a file and finds the nearest ones. docs/guides/c-and-cpp.md explains it.
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <truenear/truenear.hpp>
#include <vector>

namespace {

// --8<-- [start:store]
void store(const std::filesystem::path& path) {
  using truenear::Keys, truenear::Value;

  const std::vector<float> points = {0, 1, 3, 4, 6, 8};  // three rows of two values
  const Value opening = Value::list({{{"closes", 18}}, {{"closes", 17}}, {{"closes", 23}}});

  truenear::Gallery places = truenear::create(path, 2, truenear::Metric::l2);
  places.add({points, 2}, {.ids = Keys{"corner", "harbour", "hill"},
                           .labels = Keys{"shop", "cafe", "cafe"},
                           .metadata = opening});
}
// --8<-- [end:store]

// --8<-- [start:search]
void search(const std::filesystem::path& path) {
  const truenear::Gallery places = truenear::open(path);
  const std::vector<float> here = {0, 0};

  for (const truenear::Hit& hit : places.search(here, 2)[0]) {
    std::cout << hit.id << " (" << hit.label << ") at " << hit.score << '\n';
  }

  const truenear::Result late = places.search(here, 1, {.where = {{"closes", {{"$gte", 22}}}}});
  std::cout << "open late: " << late[0][0].id << '\n';
}
// --8<-- [end:search]

// --8<-- [start:change]
void change(const std::filesystem::path& path) {
  truenear::Gallery places = truenear::open(path, truenear::OpenMode::write);
  try {
    truenear::Transaction transaction = places.transaction();
    places.remove({"corner"});
    places.add({{1, 2, 3}}, {.ids = truenear::Keys{"station"}});  // one value too many
    transaction.commit();
  } catch (const truenear::InputError& error) {
    std::cout << error.what() << "\nstill " << places.size() << " places\n";
  }
}
// --8<-- [end:change]

}  // namespace

int main() try {
  const std::filesystem::path path = "places.tn";
  store(path);
  search(path);
  change(path);
  std::filesystem::remove(path);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
