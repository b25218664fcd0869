// The cuda and rocm plug-ins, through the public interface, on simulated vendor libraries.
#include <sys/mman.h>

#include <optional>
#include <set>
#include <thread>

#include "drivers/fixture.hpp"

namespace truenear::test {
namespace {

using simulator::Fault;

// Returns whether the step succeeded. If it did not, its error must name the vendor's call.
template <class Step>
bool attempt(const simulator::Control& machine, const Step& step) {
  try {
    step();
    return true;
  } catch (const BackendError& error) {
    EXPECT_NE(machine.fault, Fault::kOutOfMemory) << error.what();
    EXPECT_TRUE(holds(error.what(), {machine.failed_symbol.c_str(), "failed"}));
  } catch (const MemoryError& error) {
    EXPECT_EQ(machine.fault, Fault::kOutOfMemory) << error.what();
    EXPECT_TRUE(holds(error.what(), {machine.failed_symbol.c_str(), "failed"}));
  }
  return false;
}

// One call fails, so a step that it breaks must change nothing, and work when it is tried again.
void live_through_a_fault(const Simulation& test) {
  const auto persist = [&](const auto& step) {
    if (!attempt(test.machine, step)) step();
  };
  std::optional<Gallery> gallery;
  persist([&] { gallery = test.open(); });
  for (const auto& range : {std::pair{0U, 100U}, {100U, 20U}, {120U, 600U}}) {
    const unsigned first = range.first;
    const unsigned count = range.second;
    persist([&] {
      EXPECT_EQ(gallery->size(), first);
      gallery->add(test.problem.rows.view(first, count));
    });
  }
  persist([&] { test.expect_right(*gallery); });
}

void fail_every_call(Simulation& test, Fault fault) {
  simulator::Control& machine = test.machine;
  test.expect_right(test.filled());  // the module and the self-checks stay for the process
  const std::int64_t resources = machine.live_resources;
  machine.fault = fault;
  std::set<std::string> failed;
  for (std::uint64_t call = 1; !testing::Test::HasFailure(); ++call) {
    machine.failing_call = machine.calls + call;
    machine.failed_symbol.clear();
    machine.select_for_caller();
    live_through_a_fault(test);
    EXPECT_EQ(machine.live_resources, resources)
        << "call " << call << ", " << machine.failed_symbol;
    if (machine.failed_symbol.empty()) break;
    failed.insert(machine.failed_symbol);
  }
  EXPECT_GE(failed.size(), 16U) << "the steps should reach every kind of call";
  EXPECT_TRUE(failed.contains(test.is_cuda() ? "cublasSgemm_v2" : "rocblas_sgemm"));
}

SIMULATED_TEST(SurvivesAnErrorInEveryCall) { fail_every_call(*this, Fault::kError); }

SIMULATED_TEST(SurvivesMemoryRunningOutInEveryCall) { fail_every_call(*this, Fault::kOutOfMemory); }

SIMULATED_TEST(SurvivesAnErrorInEveryCallWhileStreaming) {
  const ScopedVariable limit("TRUENEAR_DEVICE_MEMORY", "0");
  fail_every_call(*this, Fault::kError);
}

// Opening the driver, loading the module and the self-checks happen once, so each call that fails
// there takes a new process.
SIMULATED_TEST(SurvivesAnErrorInEveryCallOfTheFirstUse) {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  bool& past_the_last_call = *static_cast<bool*>(page);
  alarm(0);  // all the children together take minutes, and each has its own limit
  while (!past_the_last_call) {
    ++machine.failing_call;
    ASSERT_TRUE(passes_in_child([&] {
      std::optional<Gallery> gallery;
      if (attempt(machine, [&] { gallery = open(); })) {
        past_the_last_call = machine.failed_symbol.empty();
        machine.failing_call = 0;
        gallery->add(problem.rows.view());
        EXPECT_TRUE(same_bits(gallery->search(problem.queries.view()), best));
        EXPECT_EQ(warnings.find("is not used"), std::string::npos) << warnings;
        gallery.reset();
      }
      EXPECT_LE(machine.live_resources, 1) << "only the module may stay";
      EXPECT_EQ(machine.violations, std::vector<std::string>());
    })) << "call "
        << machine.failing_call;
  }
  EXPECT_GT(machine.failing_call, 100U);
}

SIMULATED_TEST(StreamsCodesThatTheDeviceHasNoRoomFor) {
  const Gallery gallery = filled();
  expect_right(gallery);
  EXPECT_EQ(warnings, "");
  // Room for working buffers, but less than the reserve that resident rows must leave.
  machine.devices[0].memory_bytes = 64 << 20;
  machine.devices[0].used_bytes += 48 << 20;
  expect_right(filled());
  EXPECT_TRUE(holds(warnings, {"no room", "codes", "streamed"}));
}

SIMULATED_TEST(NoRoomForWorkingBuffersIsAnError) {
  const Gallery gallery = filled();
  simulator::DeviceState& device = machine.devices[0];
  const std::uint64_t memory_bytes = std::exchange(device.memory_bytes, device.used_bytes);
  EXPECT_TRUE(refuses<MemoryError>([&] { (void)gallery.search(problem.queries.view()); },
                                   {is_cuda() ? "OUT_OF_MEMORY" : "hipErrorOutOfMemory"}));
  device.memory_bytes = memory_bytes;
  expect_right(gallery);
}

SIMULATED_TEST(LostDeviceGivesErrorsAndKeepsTheRows) {
  expect_right(filled());
  const std::int64_t resources = machine.live_resources;
  {
    Gallery gallery = filled();
    expect_right(gallery);
    const Contents before(gallery);
    machine.fault = Fault::kLostDevice;
    machine.failing_call = machine.calls + 5;
    const MatrixView queries = problem.queries.view();
    const char* error = is_cuda() ? "ILLEGAL_ADDRESS" : "hipErrorIllegalAddress";
    EXPECT_TRUE(refuses<BackendError>([&] { (void)gallery.search(queries); }, {error}));
    EXPECT_TRUE(refuses<BackendError>([&] { (void)gallery.scores(queries); }, {error}));
    EXPECT_TRUE(refuses<BackendError>([&] { gallery.add(queries); }, {error}));
    EXPECT_TRUE(Contents(gallery) == before);
  }
  EXPECT_EQ(machine.live_resources, resources);
}

SIMULATED_TEST(DeviceThatNoKernelFitsIsUnavailable) {
  const char* target = is_cuda() ? "sm_20" : "gfx100";
  machine.devices[0].target = target;
  EXPECT_TRUE(refuses<BackendError>([&] { (void)open(); }, {target}));
  const std::vector<Backend> all = backends();
  const auto listed = std::ranges::find(all, backend, &Backend::name);
  ASSERT_NE(listed, all.end());
  EXPECT_FALSE(listed->devices.at(0).available);
  EXPECT_TRUE(holds(listed->devices.at(0).reason, {target}));
  expect_right(filled(":1"));
}

SIMULATED_TEST(CompilesTheSourcesForADeviceThatTheBuildLeftOut) {
  machine.devices[0].target = is_cuda() ? "sm_61" : "gfx803";
  expect_right(filled());
  EXPECT_EQ(warnings, "");
}

SIMULATED_TEST(KernelThatComputesWronglyIsNotUsed) {
  machine.faulty_kernel = is_cuda() ? "tn_scan_tensor" : "tn_scan_eight";
  const Gallery gallery = filled();
  EXPECT_TRUE(holds(warnings, {machine.faulty_kernel.c_str(), "self-check"}));
  const std::uint64_t checks = launches(machine.faulty_kernel);
  expect_right(gallery);
  EXPECT_EQ(launches(machine.faulty_kernel), checks);
}

SIMULATED_TEST(AppendingUploadsOnlyTheNewRowsAndCopiesNothing) {
  constexpr std::size_t kRowBytes = kDim + 16;  // its one stage of codes, and four terms
  constexpr std::size_t kBatch = 250;
  const Table rows = gaussian(100 * kBatch, kDim, 2);
  Gallery gallery = open();
  gallery.add(rows.view(0, kBatch));
  simulator::DeviceState& device = machine.devices[0];
  for (std::size_t first = kBatch; first < rows.size(); first += kBatch) {
    machine.uploaded_bytes = 0;
    device.peak_bytes = 0;
    gallery.add(rows.view(first, kBatch));
    // Whole panels of 32 rows go up, so the first and the last add a few.
    EXPECT_GE(machine.uploaded_bytes, kBatch * kRowBytes);
    EXPECT_LE(machine.uploaded_bytes, (kBatch + std::size_t{2} * 31) * kRowBytes)
        << "at row " << first;
    EXPECT_LE(device.peak_bytes, device.used_bytes) << "at row " << first;
  }
}

SIMULATED_TEST(SearchMovesFarLessThanAScoreMatrix) {
  const Problem large = make_problem("gaussian", problem.metric, {40'000, 16, kDim}, 3);
  Gallery gallery = open();
  gallery.add(large.rows.view());
  machine.uploaded_bytes = machine.downloaded_bytes = 0;
  EXPECT_TRUE(same_bits(gallery.search(large.queries.view()), top(rank_all(large), 10)));
  EXPECT_LT(machine.uploaded_bytes + machine.downloaded_bytes,
            large.rows.size() * large.queries.size() * sizeof(float) / 10);
}

SIMULATED_TEST(SearchesAMillionRowsInOneTripAndThreeLaunches) {
  const Table rows = gaussian(1'000'000, 8, 5);
  Gallery gallery(rows.dim, Metric::dot, {.backend = backend});
  gallery.add(rows.view());
  machine.devices[0].launches.clear();
  const Result result = gallery.search(rows.view(7, 1));
  EXPECT_EQ(result.stats().round_trips, 1U);
  EXPECT_EQ(launches(result.stats().kernel), 3U);
  EXPECT_TRUE(same_bits(result, top(rank_all({Metric::dot, rows, rows.pick({7}), ""}), 10)));
}

SIMULATED_TEST(JudgesAThousandQueriesOfOneTripOnAllThreads) {
  const Problem large = make_problem("gaussian", Metric::l2, {6000, 1000, 16}, 6);
  Gallery gallery(large.rows.dim, large.metric, {.backend = backend, .threads = 4});
  gallery.add(large.rows.view());
  const Result result = gallery.search(large.queries.view());
  EXPECT_EQ(result.stats().round_trips, 1U);
  EXPECT_EQ(result.stats().threads, 4U);
  EXPECT_TRUE(same_bits(result, top(rank_all(large), 10)));
}

SIMULATED_TEST(GrowsWithoutFreeingAndSparesAnotherThreadsCapture) {
  machine.is_capturing = true;
  const Gallery gallery = filled();
  const std::uint64_t frees = machine.frees;
  for (const std::size_t count : {1U, 30U, 700U}) {
    const std::uint64_t before = machine.devices[0].used_bytes;
    EXPECT_EQ(gallery.search(problem.rows.view(0, count)).size(), count);
    EXPECT_GT(machine.devices[0].used_bytes, before);
  }
  EXPECT_EQ(machine.frees, frees);
}

void expect_scores_by(const Simulation& test, const char* used, const char* unused) {
  const Gallery gallery = test.filled();
  test.expect_right(gallery);
  test.machine.devices[0].launches.clear();
  test.expect_right(gallery);
  EXPECT_GT(test.launches(used), 0U);
  EXPECT_EQ(test.launches(unused), 0U);
  EXPECT_EQ(test.warnings, "");
}

SIMULATED_TEST(ScoresUseTheBlas) { expect_scores_by(*this, "sgemm", "tn_multiply"); }

SIMULATED_TEST(ScoresUseOurKernelWithoutABlas) {
  const ScopedVariable library(is_cuda() ? "TRUENEAR_CUBLAS_LIBRARY" : "TRUENEAR_ROCBLAS_LIBRARY",
                               "libtruenear-no-such-blas.so");
  expect_scores_by(*this, "tn_multiply", "sgemm");
  EXPECT_TRUE(holds(notes, {"libtruenear-no-such-blas.so"}));
}

// The simulated rocBLAS aborts without its kernels, as the real one does.
SIMULATED_TEST(OnlyRocblasDependsOnItsKernelFolder) {
  const ScopedVariable folder("ROCBLAS_TENSILE_LIBPATH", "/no/such/folder");
  if (is_cuda()) return expect_scores_by(*this, "sgemm", "tn_multiply");
  expect_scores_by(*this, "tn_multiply", "sgemm");
  EXPECT_TRUE(holds(notes, {"no kernels for gfx90a in /no/such/folder"}));
}

SIMULATED_TEST(ListsAndUsesTheSecondDevice) {
  machine.devices[1].memory_bytes = 5'000'000'000;
  const Gallery gallery = filled(":1");
  machine.devices[0].launches.clear();
  expect_right(gallery);
  EXPECT_EQ(gallery.backend(), backend + ":1");
  EXPECT_GT(machine.devices[1].used_bytes, 0U);
  EXPECT_EQ(machine.devices[0].used_bytes, 0U);
  EXPECT_TRUE(machine.devices[0].launches.empty());

  const std::vector<Backend> all = backends();
  const Device second = std::ranges::find(all, backend, &Backend::name)->devices.at(1);
  EXPECT_EQ(second.description, "Simulated GPU 1 (" + machine.devices[1].target + ")");
  EXPECT_EQ(second.memory_bytes, machine.devices[1].memory_bytes);
}

SIMULATED_TEST(LeavesTheCallersContextOrDeviceAsItWas) {
  machine.select_for_caller();
  {
    const Gallery gallery = filled();
    EXPECT_TRUE(machine.is_callers_selected());
    expect_right(gallery);
    EXPECT_TRUE(machine.is_callers_selected());
    machine.lost = true;
    EXPECT_TRUE(refuses<BackendError>([&] { (void)gallery.search(problem.queries.view()); }));
  }
  EXPECT_TRUE(machine.is_callers_selected());
  EXPECT_EQ(machine.devices[0].primary_context_users, is_cuda() ? 1 : 0);
}

SIMULATED_TEST(NamedGalleryRefusesAfterFork) {
  std::optional<Gallery> gallery = filled();
  expect_right(*gallery);
  const std::uint64_t calls = machine.calls;
  EXPECT_TRUE(passes_in_child([&] {
    const MatrixView queries = problem.queries.view();
    EXPECT_TRUE(refuses<BackendError>([&] { (void)gallery->search(queries); }, {"fork"}));
    EXPECT_TRUE(refuses<BackendError>([&] { (void)gallery->scores(queries); }, {"fork"}));
    EXPECT_TRUE(refuses<BackendError>([&] { gallery->add(queries); }, {"fork"}));
    EXPECT_TRUE(refuses<BackendError>([&] { (void)open(); }, {"fork"}));
    gallery.reset();
    EXPECT_EQ(machine.calls, calls);
  }));
  expect_right(*gallery);
}

SIMULATED_TEST(ManyThreadsShareDevicesAndGalleries) {
  const Gallery shared = filled();
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int index = 0; index < 8; ++index) {
    threads.emplace_back([&, index] {
      for (int round = 0; round < 3; ++round) {
        expect_right(shared);
        expect_right(filled(index % 2 == 0 ? ":0" : ":1"));
      }
    });
  }
}

}  // namespace
}  // namespace truenear::test
