/* GPU kernels, compiled ahead of time. truenear.h has the rules of every call. */
#ifndef TRUENEAR_C_MODULES_H
#define TRUENEAR_C_MODULES_H

#include "library.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Device code with its function table and sources; see docs/modules.md. Making, saving and
 * inspecting one needs no device. It never changes, so threads may share it. */
typedef struct tn_module tn_module;

typedef struct tn_compile_options {
  size_t struct_size;
  size_t dim; /* the one dimension to serve; 0: any */
  /* "auto", "none", "nvrtc", "nvcc", "hiprtc" or "hipcc"; null: TRUENEAR_COMPILER, or "auto" */
  const char* compiler;
} tn_compile_options;

/* Each group of threads of a kernel works on one tile of rows by queries. */
typedef struct tn_function_info {
  const char* name;
  size_t argument_count;
  const char* const* arguments; /* each "buffer" or "uint32" */
  uint32_t threads;             /* in a group */
  uint32_t tile_rows;
  uint32_t tile_queries;
  uint32_t least_architecture; /* CUDA's compute capability times 10; 0 for any */
} tn_function_info;

typedef struct tn_source_info {
  const char* name;
  const char* text;
} tn_source_info;

/* Set struct_size before the call. What it points to lives as long as the module. */
typedef struct tn_module_info {
  size_t struct_size;
  const char* kind;   /* "cuda", "hip" or "opencl" */
  const char* format; /* "source", "ptx", "cubin", "fatbin" or "hsaco" */
  size_t dim;         /* 0 if it serves any */
  uint32_t kernel_interface;
  int32_t runnable;   /* 0 for a fallback module */
  const char* reason; /* what a fallback module lacks and what to do; null if runnable */
  const char* note;   /* why compiling gave source in place of machine code; otherwise null */
  size_t target_count;
  const char* const* targets; /* such as "sm_90"; none for source */
  size_t function_count;
  const tn_function_info* const* functions;
  size_t source_count;
  const tn_source_info* const* sources;
  size_t code_size;
  const void* code; /* as the driver takes it */
  size_t byte_count;
  const void* bytes; /* what tn_module_save writes */
} tn_module_info;

/* Compiles truenear's kernels for a target such as "cuda:sm_90", "cuda:sm_80,sm_90", "hip:gfx90a"
 * or "opencl". With no compiler the module holds source, and a warning is logged.
 *
 * This and the next two make a fallback module if the kind's back end finds no device, or if
 * TRUENEAR_FORCE_FALLBACK is true. That saves to the same bytes, but cannot run. */
TN_API tn_status tn_module_compile(const char* target, const tn_compile_options* options,
                                   tn_module** module);
/* A module that is cut, altered or of another version is a TN_ERROR_FILE. */
TN_API tn_status tn_module_load(const char* path, tn_module** module);
TN_API tn_status tn_module_from_bytes(const void* bytes, size_t size, tn_module** module);
/* Accepts null. A gallery may outlive the module that it was made with. */
TN_API void tn_module_free(tn_module* module);
/* The file appears whole or not at all. */
TN_API tn_status tn_module_save(const tn_module* module, const char* path);
TN_API tn_status tn_module_describe(const tn_module* module, tn_module_info* info);
/* Finds a function that can run here; a fallback module gives TN_ERROR_BACKEND. */
TN_API tn_status tn_module_function(const tn_module* module, const char* name,
                                    const tn_function_info** function);

#ifdef __cplusplus
}
#endif

#endif
