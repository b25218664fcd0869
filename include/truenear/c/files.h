/* Galleries that live in a file. truenear.h has the rules of every call. */
#ifndef TRUENEAR_C_FILES_H
#define TRUENEAR_C_FILES_H

#include "gallery.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A gallery that lives in a file has each change durable before the call returns. A file has one
 * writer at a time, unless all of them share it, and any number of readers, each on the state that
 * it opened or last refreshed. Damage is a TN_ERROR_FILE that says where, from whichever call first
 * meets it. See docs/files.md.
 */

typedef int32_t tn_open_mode;
enum { TN_OPEN_READ = 0, TN_OPEN_WRITE = 1 };

typedef struct tn_file_report {
  size_t rows; /* that are sound */
  size_t damage_count;
  const char* const* damage; /* each says where */
  size_t note_count;
  const char* const* notes;
} tn_file_report;

/* Makes a file, which must not exist yet, and opens it for writing. */
TN_API tn_status tn_gallery_create(const char* path, size_t dim, tn_metric metric,
                                   const tn_gallery_options* options, tn_gallery** gallery);
/* If the options and the file both name a model, it must be the same. */
TN_API tn_status tn_gallery_open(const char* path, tn_open_mode mode,
                                 const tn_gallery_options* options, tn_gallery** gallery);
/* Opens a file as one of several writers. Each call sees every earlier commit. The file is locked
 * only for each change or transaction, which waits up to `timeout` seconds for its turn, and then
 * fails with EWOULDBLOCK. With a `dim` of 0 the file must exist. Otherwise it is made if it is
 * missing, and must have that dimension, this metric and the options' dtype. */
TN_API tn_status tn_gallery_share(const char* path, size_t dim, tn_metric metric, double timeout,
                                  const tn_gallery_options* options, tn_gallery** gallery);
/* Writes a snapshot of any gallery, which replaces the file atomically. It is an error if that has
 * another writer, or is a reader's own and has changed since. A writer's own file is compacted. */
TN_API tn_status tn_gallery_save(const tn_gallery* gallery, const char* path,
                                 const tn_write_options* options);
/* Atomically replaces the file by one with no byte of any removed row, id or label. In memory it
 * frees their room. */
TN_API tn_status tn_gallery_compact(tn_gallery* gallery, const tn_write_options* options);
/* Builds now the layouts that speed up searches, which are otherwise built in the background once
 * searches have cost enough. No answer changes. Searches go on meanwhile, and changes wait. A
 * writer stores the layouts in its file. If it is cancelled, the layouts that were finished stay.
 */
TN_API tn_status tn_gallery_optimize(tn_gallery* gallery, const tn_write_options* options);
/* Brings a reader to the newest state at its path. Does nothing to other galleries. */
TN_API tn_status tn_gallery_refresh(tn_gallery* gallery, const tn_write_options* options);
/* Rolls back this thread's transaction, if any, and lets go of the file and the rows. After that,
 * every call but this and tn_gallery_free fails. */
TN_API tn_status tn_gallery_close(tn_gallery* gallery);

/* Checks every checksum in the file, and the codes against their rows, and fails if there is any
 * damage. report may be null. */
TN_API tn_status tn_verify(const char* path, const tn_write_options* options,
                           tn_file_report** report);
/* Copies the rows that are sound to a new file, and reports the damage. report may be null. */
TN_API tn_status tn_salvage(const char* path, const char* destination,
                            const tn_write_options* options, tn_file_report** report);
/* Accepts null. */
TN_API void tn_file_report_free(tn_file_report* report);

#ifdef __cplusplus
}
#endif

#endif
