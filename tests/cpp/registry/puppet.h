/* The strings of a test plug-in that behaves as the example does until it is told otherwise.
 * It takes its name from its file, and each copy of that file has its own state. */
#ifndef TRUENEAR_TESTS_REGISTRY_PUPPET_H
#define TRUENEAR_TESTS_REGISTRY_PUPPET_H

#include <truenear/plugin.h>

enum puppet_fault {
  PUPPET_SOUND,
  PUPPET_NO_TABLE,
  PUPPET_NO_VENDOR_LIBRARY,
  PUPPET_DROPS_ROWS,
  PUPPET_LOW_BOUNDS,
  PUPPET_WRONG_PRODUCTS,
  PUPPET_STRAY_QUERY,
  PUPPET_STRAY_BLOCK,
  PUPPET_STRAY_ROW,
  PUPPET_FAILS_SESSION,
  PUPPET_FAILS_APPEND,
  PUPPET_FAILS_SCAN,
  PUPPET_FAILS_MULTIPLY
};

enum { PUPPET_MAX_DEVICES = 4 };

struct puppet {
  /* What tn_plugin_entry returns, and what a later version might add to it. */
  tn_backend table;
  unsigned char future_fields[64];

  enum puppet_fault fault;
  unsigned sound_devices; /* a bit for each device that is spared the fault */
  int hands_over;         /* its candidates, one by one, where it would report them */
  size_t device_count;
  tn_device devices[PUPPET_MAX_DEVICES];
  tn_work_shape shape;

  /* What the core has done with it. */
  const tn_host* host;
  size_t probes;
  size_t last_device;
  size_t scans;
  size_t scans_under_way;
  size_t most_scans_at_once;
  size_t most_queries;
  size_t most_multiplications;
};

#endif
