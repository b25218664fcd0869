/* Finds the two points nearest to a query through the C ABI. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <truenear/truenear.h>

int main(void) {
  const float points[] = {0, 0, 3, 4, 6, 8};
  const float query[] = {6, 8};
  const tn_matrix rows = tn_dense(points, 3, 2);
  const tn_matrix queries = tn_dense(query, 1, 2);

  tn_gallery* gallery = NULL;
  tn_result* result = NULL;
  tn_status status = tn_gallery_new(2, TN_METRIC_L2, NULL, &gallery);
  if (status == TN_OK) status = tn_gallery_add(gallery, &rows, NULL, NULL, NULL, NULL);
  if (status == TN_OK) status = tn_gallery_search(gallery, &queries, 2, NULL, &result);
  if (status != TN_OK) {
    fprintf(stderr, "%s\n", tn_last_error());
    tn_gallery_free(gallery);
    return EXIT_FAILURE;
  }

  const int64_t* ids = result->ids.integers;
  for (size_t rank = 0; rank < result->columns; ++rank) {
    printf("id %" PRId64 " at distance %g\n", ids[rank], (double)result->scores[rank]);
  }
  const int right = result->columns == 2 && ids[0] == 2 && ids[1] == 1 && result->scores[1] == 5;

  tn_result_free(result);
  tn_gallery_free(gallery);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
