// A gallery that lives in a file, with a transaction and a reader.
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <random>
#include <truenear/truenear.hpp>

int main() try {
  using truenear::Keys;

  const std::filesystem::path path = std::filesystem::temp_directory_path() /
                                     ("places-" + std::to_string(std::random_device()()) + ".tn");
  truenear::Gallery writer = truenear::create(path, 2, truenear::Metric::l2, {.model = "map-v1"});
  writer.add({{0, 1}, {3, 4}}, {.ids = Keys{"corner", "harbour"}, .model = "map-v1"});
  truenear::Gallery reader = truenear::open(path);

  truenear::Transaction transaction = writer.transaction();
  writer.remove({"corner"});
  writer.add({{0, 2}}, {.ids = Keys{"hill"}});
  transaction.commit();
  writer.compact();  // erases every byte of "corner"
  writer.close();

  const truenear::Key before = reader.search({{0, 0}}, 1)[0][0].id;
  reader.refresh();
  const truenear::Key after = reader.search({{0, 0}}, 1)[0][0].id;
  const std::size_t rows = truenear::verify(path).rows;
  std::cout << "nearest: " << before << ", then " << after << "; " << rows << " sound rows\n";
  std::filesystem::remove(path);

  return before == "corner" && after == "hill" && rows == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
