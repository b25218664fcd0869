/* A whole back end in plain C: it scans the rows in float64, where the core keeps them.
 * It is written to be read, and is far slower than cpu. docs/plugins.md goes with it. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <truenear/plugin.h>

struct tn_session {
  const tn_host* host;
  size_t dim;
  tn_metric metric;
};

struct tn_segment {
  const float* rows;
};

struct tn_scanner {
  const tn_session* session;
  const float* queries;
  size_t query_count;
};

/* An upper bound on the merit.
 *
 * The core adds the same terms in another order. In any order, a float64 sum of n terms is off by
 * at most about n u times the sum of their magnitudes, with u = DBL_EPSILON / 2; making a term
 * costs up to 3 u more, and nothing made from float32 values underflows. So the core's sum and ours
 * differ by at most 2 (n + 3) u times that magnitude. A cosine has a magnitude of at most 1 and
 * twice the error, because of its norms. The slack is twice that again, which covers second-order
 * terms and the rounding of the bound itself. */
static double merit_bound(const tn_session* session, const float* query, const float* row) {
  const double slack = 4 * (double)(session->dim + 3) * DBL_EPSILON;

  if (session->metric == TN_METRIC_L2 || session->metric == TN_METRIC_L2SQ) {
    double square = 0;
    for (size_t j = 0; j < session->dim; ++j) {
      const double difference = (double)query[j] - row[j];
      square += difference * difference;
    }
    return -square + slack * square;
  }

  double dot = 0;
  double query_square = 0;
  double row_square = 0;
  for (size_t j = 0; j < session->dim; ++j) {
    dot += (double)query[j] * row[j];
    query_square += (double)query[j] * query[j];
    row_square += (double)row[j] * row[j];
  }
  /* By Cauchy-Schwarz, at least the sum of the terms' magnitudes. */
  const double norms = sqrt(query_square * row_square);
  return session->metric == TN_METRIC_COSINE ? dot / norms + slack : dot + slack * norms;
}

static tn_status scan(tn_scanner* scanner, const tn_scan_request* request) {
  const size_t dim = scanner->session->dim;
  for (uint32_t index = 0; index < request->block_count; ++index) {
    const tn_block* block = &request->blocks[index];
    for (size_t row = block->first_row; row < block->first_row + block->row_count; ++row) {
      if ((block->mask[row / 64] >> (row % 64) & 1U) == 0) continue;
      for (uint32_t query = 0; query < scanner->query_count; ++query) {
        const double bound = merit_bound(scanner->session, scanner->queries + query * dim,
                                         block->segment->rows + row * dim);
        if (bound < request->cutoffs[query]) continue;
        const tn_candidate candidate = {bound, query, index, (uint32_t)row, 0};
        const tn_status status = request->report(request->context, &candidate, 1);
        if (status != TN_OK) return status;
      }
    }
  }
  return TN_OK;
}

static tn_status multiply(tn_session* session, const tn_multiply_request* request) {
  for (size_t i = 0; i < request->query_count; ++i) {
    const float* query = request->queries + i * request->query_stride;
    for (size_t j = 0; j < request->row_count; ++j) {
      const float* row = request->segment->rows + (request->first_row + j) * session->dim;
      float product = 0;
      for (size_t k = 0; k < session->dim; ++k) product += query[k] * row[k];
      request->products[i * request->product_stride + j] = product;
    }
  }
  return TN_OK;
}

static tn_status probe(const tn_probe* found) {
  /* Its rate of 0 tells "auto" to leave it alone. */
  const tn_device device = {.struct_size = sizeof device, .description = "float64 loops in C"};
  found->add_device(found->context, &device);
  return TN_OK;
}

static tn_status out_of_memory(const tn_host* host) {
  host->set_error("the example back end is out of memory");
  return TN_ERROR_MEMORY;
}

static tn_status session_new(const tn_session_config* config, tn_session** session) {
  *session = malloc(sizeof **session);
  if (*session == NULL) return out_of_memory(config->host);
  **session = (tn_session){config->host, config->dim, config->metric};
  return TN_OK;
}

static tn_status segment_new(tn_session* session, const void* rows, size_t capacity,
                             tn_segment** segment) {
  (void)capacity;
  *segment = malloc(sizeof **segment);
  if (*segment == NULL) return out_of_memory(session->host);
  **segment = (tn_segment){rows};
  return TN_OK;
}

/* A back end with data of its own would code or upload the new rows here. */
static tn_status segment_append(tn_segment* segment, size_t first_row, size_t row_count,
                                size_t threads) {
  (void)segment, (void)first_row, (void)row_count, (void)threads;
  return TN_OK;
}

static tn_status scanner_new(tn_session* session, const float* queries, size_t query_count,
                             tn_scanner** scanner) {
  *scanner = malloc(sizeof **scanner);
  if (*scanner == NULL) return out_of_memory(session->host);
  **scanner = (tn_scanner){session, queries, query_count};
  return TN_OK;
}

static void session_free(tn_session* session) { free(session); }
static void segment_free(tn_segment* segment) { free(segment); }
static void scanner_free(tn_scanner* scanner) { free(scanner); }

static const char* kernel_name(const tn_session* session, size_t query_count) {
  (void)session, (void)query_count;
  return "example-f64";
}

const tn_backend* tn_plugin_entry(uint32_t core_abi) {
  static const tn_backend table = {
      .struct_size = sizeof table,
      .abi = TN_PLUGIN_ABI,
      .flags = TN_BACKEND_ONLY_WHEN_NAMED,
      .name = "example",
      .probe = probe,
      .session_new = session_new,
      .session_free = session_free,
      .segment_new = segment_new,
      .segment_append = segment_append,
      .segment_free = segment_free,
      .scanner_new = scanner_new,
      .scan = scan,
      .scanner_free = scanner_free,
      .kernel_name = kernel_name,
      .multiply = multiply,
  };
  /* A core of another ABI sees that in the table, and says so. */
  (void)core_abi;
  return &table;
}
