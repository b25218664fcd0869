// How plug-ins are found, checked and called, and what a faulty one can and cannot do.
#include <fstream>
#include <thread>

#include "registry/fixture.hpp"

namespace truenear::test {
namespace {

namespace fs = std::filesystem;

class BrokenPlugin : public Plugins {
 protected:
  // It is listed with its reason, asking for it gives that reason, and the others are unharmed.
  void expect_unavailable(const std::string& name, std::initializer_list<const char*> words) const {
    SCOPED_TRACE(name);
    const Backend backend = listed(name);
    EXPECT_FALSE(backend.available);
    EXPECT_EQ(backend.path, file(name));
    EXPECT_TRUE(holds(backend.reason, words));
    EXPECT_NE(backend.remedy, "");
    EXPECT_TRUE(refuses<BackendError>([&] { open(name); }, words));
    expect_works("cpu");
  }
};

TEST_F(BrokenPlugin, IsNoLibrary) {
  std::ofstream(file("junk")) << std::string(5000, 'x');
  expect_unavailable("junk", {"libtruenear-junk.so"});
  std::ofstream(file("empty")) << "";
  expect_unavailable("empty", {"libtruenear-empty.so"});
}

// The system's loader maps such a file, and dies of SIGBUS when it touches the part that is gone.
TEST_F(BrokenPlugin, IsCutShort) {
  for (const std::uintmax_t size : {40U, 200U, 1000U, 5000U, 7000U}) {
    const std::string name = "cut" + std::to_string(size);
    place(name);
    ASSERT_GT(fs::file_size(file(name)), size);
    fs::resize_file(file(name), size);
    expect_unavailable(name, {name.c_str()});
  }
}

TEST_F(BrokenPlugin, LacksTheEntryPoint) {
  fs::copy_file(NO_ENTRY_FILE, file("mute"));
  expect_unavailable("mute", {"tn_plugin_entry"});
}

TEST_F(BrokenPlugin, HasABadTable) {
  install("none").fault = PUPPET_NO_TABLE;
  install("alien").table.abi = 77;
  install("short").table.struct_size = offsetof(tn_backend, multiply);
  install("holed").table.scan = nullptr;
  install("renamed").table.name = "impostor";
  install("nameless").table.name = nullptr;
  expect_unavailable("none", {"ABI"});
  expect_unavailable("alien", {"ABI", "77"});
  expect_unavailable("short", {"table"});
  expect_unavailable("holed", {"table"});
  expect_unavailable("renamed", {"impostor"});
  expect_unavailable("nameless", {"name"});
  EXPECT_EQ(listed("impostor").name, "");
}

// Its table has other functions in the same places, so none may be called.
TEST_F(BrokenPlugin, WasBuiltForTheFirstAbi) {
  puppet& strings = install("old");
  strings.table.abi = 1;
  expect_unavailable("old", {"plug-in ABI 1", "needs 2", "build it again"});
  EXPECT_EQ(strings.probes, 0U);
}

TEST_F(BrokenPlugin, FindsNothingToRunOn) {
  install("lonely").fault = PUPPET_NO_VENDOR_LIBRARY;
  install("bare").device_count = 0;
  expect_unavailable("lonely", {"libstrings.so.1 is missing"});
  EXPECT_EQ(listed("lonely").remedy, "install libstrings");
  EXPECT_TRUE(refuses<BackendError>([] { open("lonely"); }, {"install libstrings"}));
  expect_unavailable("bare", {"device"});
}

TEST_F(BrokenPlugin, FailsTheSelfCheck) {
  for (const puppet_fault fault :
       {PUPPET_DROPS_ROWS, PUPPET_LOW_BOUNDS, PUPPET_WRONG_PRODUCTS, PUPPET_STRAY_QUERY,
        PUPPET_STRAY_BLOCK, PUPPET_STRAY_ROW, PUPPET_FAILS_SESSION, PUPPET_FAILS_APPEND,
        PUPPET_FAILS_SCAN, PUPPET_FAILS_MULTIPLY}) {
    const std::string name = "fault" + std::to_string(fault);
    install(name).fault = fault;
    expect_unavailable(name, {"self-check"});
  }
}

TEST_F(BrokenPlugin, IsCheckedAgainAfterAnErrorButNotAfterAWrongAnswer) {
  for (const puppet_fault fault :
       {PUPPET_FAILS_SESSION, PUPPET_FAILS_APPEND, PUPPET_FAILS_SCAN, PUPPET_FAILS_MULTIPLY}) {
    const std::string name = "shaken" + std::to_string(fault);
    puppet& strings = install(name);
    strings.fault = fault;
    expect_unavailable(name, {"self-check", "the device"});
    strings.fault = PUPPET_SOUND;
    expect_works(name);
    EXPECT_TRUE(listed(name).available);
  }
  puppet& liar = install("liar");
  liar.fault = PUPPET_LOW_BOUNDS;
  expect_unavailable("liar", {"too low"});
  liar.fault = PUPPET_SOUND;
  expect_unavailable("liar", {"too low"});
}

TEST_F(BrokenPlugin, ThatFailsLaterLeavesTheGalleryWhole) {
  puppet& strings = install("frail");
  Gallery gallery = open("frail");
  gallery.add(problem.rows.view());
  const Contents before(gallery);
  const MatrixView queries = problem.queries.view();

  strings.fault = PUPPET_FAILS_APPEND;
  EXPECT_TRUE(refuses<BackendError>([&] { gallery.add(queries); }, {"the device is full"}));
  EXPECT_TRUE(refuses<BackendError>([&] { gallery.upsert(queries, Keys::consecutive(0, 5)); }));
  expect_right(gallery);
  strings.fault = PUPPET_FAILS_MULTIPLY;
  EXPECT_TRUE(refuses<BackendError>([&] { return gallery.scores(queries); }, {"was lost"}));
  strings.fault = PUPPET_FAILS_SCAN;
  EXPECT_TRUE(refuses<BackendError>([&] { return gallery.search(queries); }, {"was lost"}));
  for (const puppet_fault fault : {PUPPET_STRAY_QUERY, PUPPET_STRAY_BLOCK, PUPPET_STRAY_ROW}) {
    strings.fault = fault;
    EXPECT_TRUE(refuses<BackendError>([&] { return gallery.search(queries); })) << fault;
  }

  strings.fault = PUPPET_SOUND;
  EXPECT_EQ(gallery.backend(), "frail");
  EXPECT_EQ(Contents(gallery), before);
  expect_right(gallery);
}

TEST_F(BrokenPlugin, HandsOverOnlyRowsThatItWasGiven) {
  puppet& strings = install("giver");
  strings.hands_over = 1;
  Gallery gallery = open("giver");
  gallery.add(problem.rows.view());
  expect_right(gallery);
  for (const puppet_fault fault : {PUPPET_STRAY_QUERY, PUPPET_STRAY_BLOCK, PUPPET_STRAY_ROW}) {
    strings.fault = fault;
    EXPECT_TRUE(refuses<BackendError>([&] { return gallery.search(problem.queries.view()); },
                                      {"not given"}))
        << fault;
    const std::string name = "giver" + std::to_string(fault);
    puppet& broken = install(name);
    broken.hands_over = 1;
    broken.fault = fault;
    expect_unavailable(name, {"self-check"});
  }
}

TEST_F(Plugins, TableMayBeLongerOrLackItsOptionalEnd) {
  install("future").table.struct_size = sizeof(tn_backend) + sizeof puppet::future_fields;
  install("plain").table.work_shape = nullptr;
  tn_backend& past = install("past").table;
  past.struct_size = offsetof(tn_backend, work_shape);
  past.work_shape = [](const tn_session*, tn_work_shape*) { FAIL() << "read past struct_size"; };
  for (const char* name : {"future", "plain", "past"}) expect_works(name);
}

TEST_F(Plugins, AreListedByNameAfterTheBuiltInOnes) {
  place("zz");
  install("aa").devices[0].memory_bytes = 1234;
  std::ofstream(folder / "libtruenear-notes.txt") << "not a plug-in";
  const std::vector<Backend> all = backends();
  ASSERT_GE(all.size(), 4U);
  EXPECT_EQ(all[0].name + " " + all[1].name, "cpu reference");
  EXPECT_TRUE(all[0].available && all[1].available && all[0].path.empty());
  EXPECT_TRUE(std::ranges::is_sorted(all.begin() + 2, all.end(), {}, &Backend::name));
  EXPECT_EQ(all.back().name, "zz");
  EXPECT_EQ(listed("notes").name, "");

  const Backend& first = all[2];
  EXPECT_TRUE(first.available && first.reason.empty() && first.remedy.empty());
  EXPECT_EQ(first.path, file("aa"));
  ASSERT_EQ(first.devices.size(), 1U);
  EXPECT_EQ(first.devices[0].name, "aa:0");
  EXPECT_EQ(first.devices[0].description, "wood");
  EXPECT_EQ(first.devices[0].memory_bytes, 1234U);
}

TEST_F(Plugins, NamedDeviceIsUsedOrIsAnError) {
  puppet& strings = install("trio");
  strings.device_count = 3;
  strings.fault = PUPPET_DROPS_ROWS;
  strings.sound_devices = 0b011;
  for (const std::size_t device : {1U, 0U, 1U}) {
    Gallery gallery = open("trio:" + std::to_string(device));
    EXPECT_EQ(strings.last_device, device);
    gallery.add(problem.rows.view());
    expect_right(gallery);
  }
  EXPECT_TRUE(refuses<BackendError>([] { open("trio:2"); }, {"self-check"}));
  EXPECT_TRUE(refuses<BackendError>([] { open("trio:7"); }, {"trio", "7"}));
  EXPECT_TRUE(refuses<BackendError>([] { open("abacus"); }, {"abacus", "trio", "cpu"}));
  for (const char* name : {"trio:", "trio:x", "trio:-1", "trio:1x", "trio:0:0", ":0", "cpu:1",
                           "trio:18446744073709551616", "./trio", "TRIO"}) {
    EXPECT_TRUE(refuses<Error>([&] { open(name); })) << name;
  }

  const Backend backend = listed("trio");
  ASSERT_EQ(backend.devices.size(), 3U);
  EXPECT_TRUE(backend.available && backend.devices[1].available && !backend.devices[2].available);
  EXPECT_TRUE(holds(backend.devices[2].reason, {"self-check"}));
}

TEST_F(Plugins, EnvironmentSaysWhatAutoMeans) {
  place("chosen");
  const ScopedVariable chosen("TRUENEAR_BACKEND", "chosen");
  EXPECT_EQ(open("auto").backend(), "chosen");
  EXPECT_EQ(open("cpu").backend(), "cpu");
  const ScopedVariable absent("TRUENEAR_BACKEND", "abacus");
  EXPECT_TRUE(refuses<BackendError>([] { open("auto"); }, {"abacus"}));
}

TEST_F(Plugins, AreOpenedOnlyWhenNeeded) {
  place("wanted");
  place("idle");
  Gallery small = open("auto");
  small.add(problem.rows.view());
  expect_right(small);
  EXPECT_FALSE(is_open("wanted") || is_open("idle"));
  expect_works("wanted");
  EXPECT_TRUE(is_open("wanted"));
  EXPECT_FALSE(is_open("idle"));
  EXPECT_TRUE(listed("idle").available);
  EXPECT_TRUE(is_open("idle"));
}

TEST_F(Plugins, AreNeverFoundThroughTheWorkingDirectory) {
  place("near");
  const fs::path before = fs::current_path();
  fs::current_path(folder);
  const std::string by_parent = "../" + folder.filename().string();
  for (const char* path : {"", ".", "./", ":", "::", "/nowhere:", ":/nowhere", by_parent.c_str(),
                           static_cast<const char*>(nullptr)}) {
    const ScopedVariable variable("TRUENEAR_PLUGIN_PATH", path);
    EXPECT_EQ(listed("near").name, "") << path;
    EXPECT_TRUE(refuses<BackendError>([] { open("near"); })) << path;
  }
  fs::current_path(before);
  EXPECT_FALSE(is_open("near"));

  const ScopedVariable mixed("TRUENEAR_PLUGIN_PATH", ("/nowhere::.:" + folder.string()).c_str());
  expect_works("near");
}

TEST_F(Plugins, FoldersAreReadAgainButFilesAreNot) {
  EXPECT_TRUE(refuses<BackendError>([] { open("late"); }));
  place("late");
  expect_works("late");

  puppet& strings = install("mended");
  strings.fault = PUPPET_NO_VENDOR_LIBRARY;
  EXPECT_FALSE(listed("mended").available);
  strings.fault = PUPPET_SOUND;
  EXPECT_FALSE(listed("mended").available);
  EXPECT_EQ(strings.probes, 1U);
}

TEST_F(Plugins, CannotReplaceABuiltInBackend) {
  const puppet& strings = install("cpu");
  expect_works("cpu");
  EXPECT_EQ(listed("cpu").path, "");
  EXPECT_EQ(strings.probes, 0U);
}

TEST_F(Plugins, AreProbedOnceWhicheverThreadsRace) {
  const puppet& strings = install("raced");
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) thread = std::jthread([&] { expect_works("raced"); });
  threads.clear();
  EXPECT_EQ(strings.probes, 1U);
}

TEST_F(Plugins, GetWorkInTheShapeTheyAskFor) {
  constexpr std::size_t kMultiplications = 200000;
  puppet& strings = install("shaped");
  strings.shape = {sizeof(tn_work_shape), 1, 7, kMultiplications, 0, 0, 0, 0};
  const Problem large = make_problem("gaussian", Metric::l2, {12000, 20, kDim}, 1);
  const Answers wanted = top(rank_all(large), 10);
  Gallery gallery = open("shaped", 4);
  gallery.add(large.rows.view());

  const auto expect_shape = [&] {
    EXPECT_LE(std::exchange(strings.most_queries, 0), 7U);
    EXPECT_GT(strings.most_multiplications, kMultiplications / 4);
    EXPECT_LE(std::exchange(strings.most_multiplications, 0), 2 * kMultiplications);
  };
  strings.most_queries = strings.most_multiplications = 0;
  const Result result = gallery.search(large.queries.view());
  EXPECT_TRUE(same_bits(result, wanted));
  EXPECT_EQ(strings.most_scans_at_once, 1U);
  expect_shape();
  EXPECT_TRUE(accurate(gallery.scores(large.queries.view()), large));
  expect_shape();

  // Without a shape, the same search is spread.
  place("shapeless");
  Gallery spread = open("shapeless", 4);
  spread.add(large.rows.view());
  EXPECT_GT(spread.search(large.queries.view()).stats().threads, 1U);
}

}  // namespace
}  // namespace truenear::test
