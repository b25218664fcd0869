/* The back ends that this machine has. truenear.h has the rules of every call. */
#ifndef TRUENEAR_C_BACKENDS_H
#define TRUENEAR_C_BACKENDS_H

#include "library.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tn_device_info {
  const char* name;        /* what to ask for, such as "cuda:1" */
  const char* description; /* such as the model */
  uint64_t memory_bytes;   /* its own memory; 0 if it uses the host's */
  const char* reason;      /* why it cannot be used; null if it can */
} tn_device_info;

typedef struct tn_backend_info {
  const char* name;
  const char* path;   /* of the plug-in; null for a built-in back end */
  int32_t available;  /* 1 if at least one device can be used */
  const char* reason; /* why not; null if available */
  const char* remedy; /* what to do about it; null if available */
  size_t device_count;
  const tn_device_info* const* devices;
} tn_backend_info;

typedef struct tn_backend_list {
  size_t count;
  const tn_backend_info* const* backends; /* the built-in ones, then plug-ins by name */
} tn_backend_list;

/* Opens and checks every plug-in that can be found. A broken one is listed with its reason. */
TN_API tn_status tn_backends(tn_backend_list** list);
/* Accepts null. */
TN_API void tn_backend_list_free(tn_backend_list* list);

#ifdef __cplusplus
}
#endif

#endif
