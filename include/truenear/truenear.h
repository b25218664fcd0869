/* The C ABI of libtruenear: exact similarity search over a gallery of vectors.
 * Include this header; each of those below holds one topic.
 *
 * Errors     Every function that can fail returns a tn_status and leaves its message in
 *            tn_last_error(). A call that fails changes nothing and writes no output.
 * Ownership  Inputs are read during the call, never written and never kept. What the library hands
 *            out through a pointer to a pointer is the caller's until the matching tn_*_free.
 * Threads    Any function may be called on one gallery from many threads at once, except
 *            tn_gallery_free. Each call sees the gallery wholly before or wholly after a change.
 * Paths      They are UTF-8 on Windows, and the bytes that the system takes elsewhere.
 * Growth     Structs with a struct_size, and those that the library allocates, only ever gain
 *            fields at their end. Zero an options struct and set its struct_size; zero is the
 *            default of every field, and a null pointer stands for all defaults. */
#ifndef TRUENEAR_TRUENEAR_H
#define TRUENEAR_TRUENEAR_H

#include "c/backends.h"
#include "c/files.h"
#include "c/gallery.h"
#include "c/identities.h"
#include "c/library.h"
#include "c/modules.h"
#include "c/rows.h"
#include "c/search.h"
#include "c/surveys.h"
#include "c/values.h"

#endif
