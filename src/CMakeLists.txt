# What plug-ins use too. Each gets its own copy, so nothing here may hold state that is shared.
truenear_inner_library(truenear_base STATIC
  base/crc32c.cpp
  base/elements.cpp
  base/isa.cpp
  base/os/cpu_report.cpp
  base/os/file_system.cpp
  base/os/paths.cpp
  base/pages.cpp
  base/scratch.cpp
  base/shared_library.cpp
  base/whole_file.cpp)

set(platform file_system libraries locks memory paths permissions process programs)
if(WIN32)
  list(APPEND platform api names)
  list(TRANSFORM platform REPLACE "(.+)" "base/os/windows/\\1.cpp")
  target_compile_definitions(truenear_base PRIVATE _WIN32_WINNT=0x0A00)
  set(system_libraries advapi32 Threads::Threads)
else()
  list(TRANSFORM platform REPLACE "(.+)" "base/os/posix/\\1.cpp")
  set(system_libraries ${CMAKE_DL_LIBS} Threads::Threads)
endif()
target_sources(truenear_base PRIVATE ${platform})
target_link_libraries(truenear_base PUBLIC ${system_libraries})

add_subdirectory(module)

truenear_inner_library(truenear_core OBJECT
  api/annex.cpp
  api/backends.cpp
  api/contents.cpp
  api/files.cpp
  api/gallery.cpp
  api/identity.cpp
  api/library.cpp
  api/module.cpp
  api/scores.cpp
  api/search.cpp
  api/settings.cpp
  api/survey.cpp
  api/turn.cpp
  base/cores.cpp
  base/fair_lock.cpp
  base/last_error.cpp
  base/log.cpp
  base/thread_pool.cpp
  gallery/annex_upkeep.cpp
  gallery/auto_placement.cpp
  gallery/copied_rows.cpp
  gallery/gallery.cpp
  gallery/gallery_annex.cpp
  gallery/gallery_history.cpp
  gallery/gallery_metadata.cpp
  gallery/id_index.cpp
  gallery/keys.cpp
  gallery/label_table.cpp
  gallery/layout_builder.cpp
  gallery/layout_job.cpp
  gallery/placement_ledger.cpp
  gallery/row_store.cpp
  gallery/segment.cpp
  gallery/segment_codes.cpp
  gallery/vectors.cpp
  identity/assignment.cpp
  identity/calibration.cpp
  identity/cluster.cpp
  identity/duplicates.cpp
  identity/identify.cpp
  identity/label_review.cpp
  identity/leave_one_out.cpp
  identity/naming_collector.cpp
  identity/one_to_one.cpp
  identity/pair_stream.cpp
  identity/pairs.cpp
  identity/pigeonholes.cpp
  identity/promotion.cpp
  identity/promotion_policy.cpp
  identity/rules.cpp
  identity/tracks.cpp
  metadata/column_index.cpp
  metadata/comparison.cpp
  metadata/document.cpp
  metadata/document_batch.cpp
  metadata/fields.cpp
  metadata/schema.cpp
  metadata/segment_documents.cpp
  metadata/values.cpp
  module/factory.cpp
  registry/backend.cpp
  registry/host.cpp
  registry/plugin_files.cpp
  registry/registry.cpp
  registry/self_check.cpp
  registry/session.cpp
  search/collector.cpp
  search/condition.cpp
  search/corpus.cpp
  search/cursor.cpp
  search/dense.cpp
  search/dense_finish.cpp
  search/distinct.cpp
  search/filter.cpp
  search/float_check.cpp
  search/judge.cpp
  search/judge_tile.cpp
  search/neighbors.cpp
  search/plan.cpp
  search/rescorer.cpp
  search/result.cpp
  search/scan.cpp
  search/scan_parts.cpp
  search/scan_worker.cpp
  search/score.cpp
  search/score_avx2.cpp
  search/score_avx512.cpp
  search/search.cpp
  search/sweep.cpp
  search/top_k.cpp
  search/where.cpp
  storage/code_records.cpp
  storage/document_records.cpp
  storage/eraser.cpp
  storage/file_rows.cpp
  storage/format.cpp
  storage/gallery_file.cpp
  storage/gallery_file_codes.cpp
  storage/gallery_file_documents.cpp
  storage/gallery_file_writing.cpp
  storage/inspection.cpp
  storage/log_reader.cpp
  storage/log_writer.cpp
  storage/open_gallery.cpp
  storage/open_gallery_changes.cpp
  storage/open_gallery_sharing.cpp
  storage/records.cpp
  storage/records_v1.cpp
  storage/replay.cpp
  storage/snapshot.cpp
  storage/stored_codes.cpp
  storage/writer_queue.cpp)
set_source_files_properties(api/library.cpp PROPERTIES
  COMPILE_DEFINITIONS TRUENEAR_VERSION="${PROJECT_VERSION}")

# Lets the loops of comparisons and square roots vectorise; no result changes.
set_source_files_properties(search/dense_finish.cpp search/score.cpp PROPERTIES
  COMPILE_OPTIONS "${TRUENEAR_QUIET_MATH}")

# Its bound holds whether or not products are fused with their additions.
set_source_files_properties(search/float_check.cpp PROPERTIES
  COMPILE_OPTIONS "${TRUENEAR_FUSED_MATH}")

set(objects $<TARGET_OBJECTS:truenear_core> $<TARGET_OBJECTS:truenear_builtin_backends>)
set(parts truenear_module_code truenear_codes truenear_base)

add_library(truenear SHARED ${objects})
add_library(truenear::truenear ALIAS truenear)
target_link_libraries(truenear PRIVATE ${parts})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # The pool's threads run the library's code for as long as the process lives.
  target_link_options(truenear PRIVATE LINKER:-z,nodelete)
endif()

# One archive that holds all the parts.
list(TRANSFORM parts REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects_of_parts)
add_library(truenear_static STATIC ${objects} ${objects_of_parts})
add_library(truenear::static ALIAS truenear_static)
set_target_properties(truenear_static PROPERTIES EXPORT_NAME static OUTPUT_NAME truenear-static)
target_link_libraries(truenear_static PRIVATE ${system_libraries})

foreach(target truenear truenear_static)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${target} INTERFACE cxx_std_20)
endforeach()

# The same archive for the tests, with the inner headers in reach.
add_library(truenear_internal INTERFACE)
target_link_libraries(truenear_internal INTERFACE truenear_static)
target_include_directories(truenear_internal INTERFACE . ${PROJECT_SOURCE_DIR}/backends)
