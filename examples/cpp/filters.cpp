// String ids, labels, a filter, a change and a range search.
#include <cstdlib>
#include <iostream>
#include <truenear/truenear.hpp>

int main() try {
  using truenear::Keys;

  truenear::Gallery places(2, truenear::Metric::l2);
  places.add({{0, 1}, {3, 4}, {6, 8}},
             {.ids = Keys{"corner", "harbour", "hill"}, .labels = Keys{"shop", "cafe", "cafe"}});

  const truenear::Hit cafe = places.search({{0, 0}}, 1, {.only_labels = Keys{"cafe"}})[0][0];
  std::cout << "nearest cafe: " << cafe.id << " at " << cafe.score << '\n';

  places.upsert({{0, 2}}, {"hill"});
  places.remove({"corner"});
  const Keys near = places.search_range({{0, 0}}, 5)[0].ids();
  for (const truenear::Key& id : near) std::cout << "within 5: " << id << '\n';

  return cafe.id == "harbour" && near == Keys{"hill", "harbour"} ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
