// What every function of the C ABI does at the boundary.
#pragma once

#include <truenear/truenear.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "api/turn.hpp"
#include "base/failure.hpp"
#include "base/float_environment.hpp"
#include "base/last_error.hpp"
#include "search/collector.hpp"
#include "storage/open_gallery.hpp"

struct tn_gallery : truenear::storage::OpenGallery {
  using OpenGallery::OpenGallery;
};

namespace truenear::core {

template <class Body>
tn_status api_call(const Body& body) noexcept {
  const DefaultFloatEnvironment environment;
  int error_number = 0;
  const tn_status status = to_status(set_last_error, [&] {
    try {
      body();
    } catch (const Failure& failure) {
      error_number = failure.error_number();
      throw;
    }
  });
  if (status != TN_OK) last_error_number() = error_number;
  return status;
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) fail_input(name, " is null");
  return *pointer;
}

template <class Struct>
size_t known_size(const Struct& given) {
  if (given.struct_size < sizeof(given.struct_size)) {
    fail_input("struct_size is ", given.struct_size, "; set it to the size of the struct");
  }
  return std::min(given.struct_size, sizeof(Struct));
}

// Fields that the caller's header did not have yet are zero.
template <class Options>
Options read_options(const Options* given) {
  Options options{};
  if (given != nullptr) std::memcpy(&options, given, known_size(*given));
  return options;
}

// Fills as much of `destination` as the caller's header knows of.
template <class Info>
void write_info(Info source, Info& destination) {
  source.struct_size = destination.struct_size;
  std::memcpy(&destination, &source, known_size(destination));
}

inline Turn read_turn(const tn_gallery* gallery, tn_progress hook = {}) {
  return {required(gallery, "gallery"), FairLock::Access::kRead, hook, Turn::Check::kFile};
}

inline Turn write_turn(tn_gallery* gallery, tn_progress hook) {
  return {required(gallery, "gallery"), FairLock::Access::kWrite, hook, Turn::Check::kNothing};
}

// Says what to do where the result of `body` is too large.
template <class Body>
void with_remedy_for_size(const char* limit, const char* remedy, const Body& body) {
  try {
    body();
  } catch (const TooManyHits&) {
    fail(TN_ERROR_MEMORY, "the result would have ", limit, "; ", remedy);
  } catch (const std::bad_alloc&) {
    fail(TN_ERROR_MEMORY, "out of memory; nothing was changed. If the result is large, ", remedy);
  }
}
inline constexpr const char* kOverMostHits = "more than the limit of 100,000,000 hits";
inline constexpr const char* kOverMemory = "more hits than this machine's memory holds";
static_assert(TN_MAX_HITS == 100'000'000);

inline KeyList id_list(const tn_keys* ids) {
  return {required(ids, "ids"), "ids", KeyList::Gaps::kForbidden};
}

inline KeyList label_list(const tn_keys* labels) {
  return {required(labels, "labels"), "labels", KeyList::Gaps::kAllowed};
}

inline VectorInput row_input(const Gallery& gallery, const tn_matrix* vectors, tn_dtype given) {
  return {required(vectors, "vectors"), given, gallery.rows().format(), "row"};
}

inline size_t query_count(const tn_matrix* queries) { return required(queries, "queries").rows; }

inline VectorInput query_input(const Gallery& gallery, const tn_matrix* queries, tn_dtype given) {
  return {required(queries, "queries"), given, query_format(gallery.rows().format()), "query"};
}

}  // namespace truenear::core
