// Names the faces of two frames, and learns a new view of someone in between. Points in a plane
// stand for the embeddings.
#include <cstdlib>
#include <iostream>
#include <truenear/truenear.hpp>

int main() try {
  using truenear::Keys;

  truenear::Gallery cast(2, truenear::Metric::l2);
  cast.add({{0, 0}, {1, 0}, {10, 0}, {10, 1}}, {.labels = Keys{"ada", "ada", "ben", "ben"}});

  // Nobody is in a frame twice, so the second face is not Ada's, though it is near enough.
  const truenear::MatrixView frame{{0, 2}, {1, -2.5}, {10, 0.5}, {5, 9}};
  const truenear::Matches faces = cast.identify(frame, 3, {.margin = 1, .one_to_one = true});
  for (const truenear::Match& face : faces) {
    std::cout << face.label << ": " << face.reason << " at " << face.score << '\n';
  }

  // The policy skips the unknown faces, and the view of Ben that adds nothing.
  const truenear::PromotionPolicy policy{.threshold = 2, .margin = 2, .duplicate_threshold = 1};
  cast.annex().promote(frame, faces.labels(), {.policy = policy});

  // Ada has turned further, out of reach of her own references, and near that view.
  const truenear::Match later = cast.identify({{0, 4}}, 3)[0];
  std::cout << later.label << (later.provisional ? ", by a provisional row\n" : "\n");
  cast.annex().commit();

  const bool right = faces.labels() == Keys{"ada", std::nullopt, "ben", std::nullopt} &&
                     later.label == "ada" && later.provisional && cast.size() == 5;
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
