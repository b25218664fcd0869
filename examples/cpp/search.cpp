// Fills a gallery with random vectors, and finds one of them again from a noisy copy.
#include <cstdlib>
#include <iostream>
#include <random>
#include <truenear/truenear.hpp>
#include <vector>

int main() try {
  constexpr std::size_t kDim = 128;
  constexpr std::size_t kWanted = 1234;
  std::mt19937 random(std::random_device{}());
  std::normal_distribution<float> normal;

  std::vector<float> vectors(5000 * kDim);
  for (float& value : vectors) value = normal(random);
  std::vector<float> query(kDim);
  for (std::size_t j = 0; j < kDim; ++j)
    query[j] = vectors[kWanted * kDim + j] + normal(random) / 4;

  truenear::Gallery gallery(kDim, truenear::Metric::cosine);
  gallery.add({vectors, kDim});
  const truenear::Result result = gallery.search(query, 3);

  for (const truenear::Hit& hit : result[0]) std::cout << hit.id << ' ' << hit.score << '\n';
  std::cout << "rescored " << result.stats().rows_rescored << " of " << gallery.size() << " rows\n";
  return result[0][0].id == kWanted ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
