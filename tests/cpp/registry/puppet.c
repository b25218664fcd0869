#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for dladdr */
#include "registry/puppet.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The example's tn_plugin_entry, renamed by the build. */
const tn_backend* example_entry(uint32_t core_abi);

static const tn_backend* example;
static struct puppet state;
static char name[64];

/* Each wraps the example's object of its kind; a segment is the example's own. */
struct tn_session {
  tn_session* inner;
  size_t dim;
  size_t device;
};

struct tn_scanner {
  tn_scanner* inner;
  const tn_session* session;
  size_t query_count;
};

static int has_fault(size_t device, enum puppet_fault fault) {
  return state.fault == fault && (state.sound_devices >> device & 1U) == 0;
}

static tn_status fail(const char* message) {
  state.host->set_error(message);
  return TN_ERROR_BACKEND;
}

static void raise_to(size_t* most, size_t value) {
  size_t seen = __atomic_load_n(most, __ATOMIC_RELAXED);
  while (seen < value &&
         !__atomic_compare_exchange_n(most, &seen, value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

static void note_work(const tn_session* session, size_t queries, size_t rows) {
  raise_to(&state.most_queries, queries);
  raise_to(&state.most_multiplications, queries * rows * session->dim);
}

static tn_status probe(const tn_probe* found) {
  state.host = found->host;
  ++state.probes;
  if (state.fault == PUPPET_NO_VENDOR_LIBRARY) {
    found->set_remedy(found->context, "install libstrings");
    return fail("libstrings.so.1 is missing");
  }
  for (size_t i = 0; i < state.device_count; ++i) {
    found->add_device(found->context, &state.devices[i]);
  }
  return TN_OK;
}

static tn_status session_new(const tn_session_config* config, tn_session** session) {
  if (has_fault(config->device, PUPPET_FAILS_SESSION)) return fail("the device is busy");
  tn_session* inner = NULL;
  const tn_status status = example->session_new(config, &inner);
  if (status != TN_OK) return status;
  *session = malloc(sizeof **session);
  **session = (tn_session){inner, config->dim, config->device};
  __atomic_store_n(&state.last_device, config->device, __ATOMIC_RELAXED);
  return TN_OK;
}

static void session_free(tn_session* session) {
  example->session_free(session->inner);
  free(session);
}

static tn_status segment_new(tn_session* session, const void* rows, size_t capacity,
                             tn_segment** segment) {
  return example->segment_new(session->inner, rows, capacity, segment);
}

static tn_status segment_append(tn_segment* segment, size_t first_row, size_t row_count,
                                size_t threads) {
  if (state.fault == PUPPET_FAILS_APPEND) return fail("the device is full");
  return example->segment_append(segment, first_row, row_count, threads);
}

static tn_status scanner_new(tn_session* session, const float* queries, size_t query_count,
                             tn_scanner** scanner) {
  tn_scanner* inner = NULL;
  const tn_status status = example->scanner_new(session->inner, queries, query_count, &inner);
  if (status != TN_OK) return status;
  *scanner = malloc(sizeof **scanner);
  **scanner = (tn_scanner){inner, session, query_count};
  return TN_OK;
}

static void scanner_free(tn_scanner* scanner) {
  example->scanner_free(scanner->inner);
  free(scanner);
}

struct relay {
  const tn_scanner* scanner;
  const tn_scan_request* request;
};

static tn_status spoil(void* context, const tn_candidate* candidates, size_t count) {
  const struct relay* relay = context;
  const tn_scan_request* request = relay->request;
  const size_t device = relay->scanner->session->device;
  for (size_t i = 0; i < count; ++i) {
    tn_candidate candidate = candidates[i];
    const tn_block* block = &request->blocks[candidate.block];
    const size_t end = block->first_row + block->row_count;
    if (has_fault(device, PUPPET_DROPS_ROWS) && candidate.row == end - 1) continue;
    if (has_fault(device, PUPPET_LOW_BOUNDS)) candidate.bound -= 1e-3 * fabs(candidate.bound);
    if (has_fault(device, PUPPET_STRAY_QUERY)) {
      candidate.query = (uint32_t)relay->scanner->query_count;
    }
    if (has_fault(device, PUPPET_STRAY_BLOCK)) candidate.block = (uint32_t)request->block_count;
    if (has_fault(device, PUPPET_STRAY_ROW)) candidate.row = (uint32_t)end;
    const tn_undecided undecided = {candidate.query, 1U << candidate.row % 32};
    const tn_status status = state.hands_over
                                 ? request->hand_over(request->context, candidate.block,
                                                      candidate.row / 32 * 32, &undecided, 1)
                                 : request->report(request->context, &candidate, 1);
    if (status != TN_OK) return status;
  }
  return TN_OK;
}

static tn_status scan(tn_scanner* scanner, const tn_scan_request* request) {
  if (has_fault(scanner->session->device, PUPPET_FAILS_SCAN)) return fail("the device was lost");
  size_t rows = 0;
  for (size_t i = 0; i < request->block_count; ++i) rows += request->blocks[i].row_count;
  note_work(scanner->session, scanner->query_count, rows);
  __atomic_add_fetch(&state.scans, 1, __ATOMIC_RELAXED);

  struct relay relay = {scanner, request};
  tn_scan_request relayed = *request;
  relayed.report = spoil;
  relayed.hand_over = NULL;
  relayed.outdone = NULL;
  relayed.context = &relay;
  raise_to(&state.most_scans_at_once,
           __atomic_add_fetch(&state.scans_under_way, 1, __ATOMIC_RELAXED));
  const tn_status status = example->scan(scanner->inner, &relayed);
  __atomic_sub_fetch(&state.scans_under_way, 1, __ATOMIC_RELAXED);
  return status;
}

static tn_status multiply(tn_session* session, const tn_multiply_request* request) {
  if (has_fault(session->device, PUPPET_FAILS_MULTIPLY)) return fail("the device was lost");
  note_work(session, request->query_count, request->row_count);
  const tn_status status = example->multiply(session->inner, request);
  if (has_fault(session->device, PUPPET_WRONG_PRODUCTS)) {
    request->products[request->row_count - 1] += 1;
  }
  return status;
}

static void work_shape(const tn_session* session, tn_work_shape* shape) {
  (void)session;
  shape->callers = state.shape.callers;
  shape->queries = state.shape.queries;
  shape->multiplications = state.shape.multiplications;
}

__attribute__((constructor)) static void set_up(void) {
  Dl_info self;
  if (dladdr(&state, &self) != 0) {
    sscanf(strrchr(self.dli_fname, '/'), "/libtruenear-%63[^.]", name);
  }
  example = example_entry(TN_PLUGIN_ABI);
  state.table = (tn_backend){.struct_size = sizeof(tn_backend),
                             .abi = TN_PLUGIN_ABI,
                             .name = name,
                             .probe = probe,
                             .session_new = session_new,
                             .session_free = session_free,
                             .segment_new = segment_new,
                             .segment_append = segment_append,
                             .segment_free = example->segment_free,
                             .scanner_new = scanner_new,
                             .scan = scan,
                             .scanner_free = scanner_free,
                             .kernel_name = example->kernel_name,
                             .multiply = multiply,
                             .work_shape = work_shape};
  memset(state.future_fields, 0xA5, sizeof state.future_fields);
  state.device_count = 1;
  for (size_t i = 0; i < PUPPET_MAX_DEVICES; ++i) {
    state.devices[i] = (tn_device){.struct_size = sizeof(tn_device), .description = "wood"};
  }
}

TN_API struct puppet* puppet_state(void) { return &state; }

const tn_backend* tn_plugin_entry(uint32_t core_abi) {
  (void)core_abi;
  return state.fault == PUPPET_NO_TABLE ? NULL : &state.table;
}
