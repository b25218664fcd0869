/* Names the faces of a frame through the C ABI, and keeps the named ones as provisional references.
 * Points in a plane stand for the embeddings. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <truenear/truenear.h>

int main(void) {
  const float references[] = {0, 0, 1, 0, 10, 0};
  const char* const names[] = {"ada", "ada", "ben"};
  const float faces[] = {10, 1, 5, 9};
  const tn_matrix rows = tn_dense(references, 3, 2);
  const tn_keys labels = {.kind = TN_KEYS_STRING, .count = 3, .strings = names};
  const tn_matrix frame = tn_dense(faces, 2, 2);
  const tn_identify_options options = {.struct_size = sizeof options, .margin = 1, .one_to_one = 1};
  const tn_promotion_policy policy = {.struct_size = sizeof policy, .threshold = 2, .margin = 2};

  tn_gallery* gallery = NULL;
  tn_matches* matches = NULL;
  tn_gallery_info info = {.struct_size = sizeof info};
  tn_status status = tn_gallery_new(2, TN_METRIC_L2, NULL, &gallery);
  if (status == TN_OK) status = tn_gallery_add(gallery, &rows, NULL, &labels, NULL, NULL);
  if (status == TN_OK) status = tn_gallery_identify(gallery, &frame, 3, &options, &matches);
  if (status == TN_OK) {
    status = tn_annex_promote(gallery, &frame, NULL, &matches->labels, &policy, NULL, NULL);
  }
  if (status == TN_OK) status = tn_gallery_describe(gallery, &info);

  int right = 0;
  if (status == TN_OK) {
    const char* const* found = matches->labels.strings; /* null where a face is unknown */
    for (size_t face = 0; face < matches->count; ++face) {
      printf("%s: %s at %g\n", found[face] != NULL ? found[face] : "unknown",
             tn_reason_name(matches->reasons[face]), (double)matches->scores[face]);
    }
    printf("provisional rows: %zu\n", info.annex_size);
    right = found[0] != NULL && strcmp(found[0], "ben") == 0 && found[1] == NULL &&
            info.annex_size == 1;
  } else {
    fprintf(stderr, "%s\n", tn_last_error());
  }

  tn_matches_free(matches);
  tn_gallery_free(gallery);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
