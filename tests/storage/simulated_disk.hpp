#ifndef TRUENEAR_TESTS_STORAGE_SIMULATED_DISK_HPP
#define TRUENEAR_TESTS_STORAGE_SIMULATED_DISK_HPP

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file_system.hpp"
#include "support/data.hpp"

namespace truenear::test {

// The contents of a disk, by path.
using Image = std::map<std::string, std::string>;

// How much of what was not synced outlives a loss of power. kSome keeps, loses, tears or scrambles
// each write on its own, and keeps or loses each change of size or name.
enum class Survives { kNothing, kSome, kAll };

// One folder in memory, which is the library's file system for as long as it is the newest one.
// It keeps what programs see apart from what is durable, for contents and for names.
class SimulatedDisk final : public os::FileSystem {
 public:
  struct Call {
    std::string_view name;
    bool changes_disk;
  };

  explicit SimulatedDisk(const Image& image = {}, std::uint64_t seed = 0);
  ~SimulatedDisk() override;
  SimulatedDisk(const SimulatedDisk&) = delete;
  SimulatedDisk& operator=(const SimulatedDisk&) = delete;

  // Runs before every call, and returns whether it is to fail. A write that fails leaves a part. A
  // sync that fails leaves the data readable but never makes it durable, as Linux does.
  std::function<bool(const Call&)> before_call;
  // Blocks of 4096 bytes that can still be written for the first time.
  std::size_t free_blocks = std::numeric_limits<std::size_t>::max();
  // Whether a write that is cut short leaves alone the bytes that it would not have changed.
  bool spares_unchanged_bytes = false;
  std::size_t bytes_written = 0;
  std::size_t syncs = 0;

  [[nodiscard]] Image visible() const;
  // What a cut at this moment would leave. The disk itself goes on.
  [[nodiscard]] Image after_power_cut(Survives survives);

  std::string resolve(const std::string& path) override;
  std::unique_ptr<os::File> open(const std::string& path, Mode mode) override;
  std::unique_ptr<os::File> create(const std::string& path, const os::File* replaced,
                                   const os::File* source) override;
  bool rename(const std::string& from, const std::string& to, bool replace) override;
  void remove(const std::string& path) override;
  void sync_folder_of(const std::string& path) override;

 private:
  struct Inode;
  class Handle;
  class View;
  using Names = std::map<std::string, std::shared_ptr<Inode>>;
  // Atomic. Either name may be empty.
  struct NameChange {
    std::string from;
    std::string to;
    std::shared_ptr<Inode> inode;

    void apply_to(Names& names) const;
  };

  [[nodiscard]] bool is_to_fail(const Call& call) const { return before_call && before_call(call); }
  void enter(const Call& call) const;
  void change_name(const NameChange& change);

  os::FileSystem* previous_ = &os::file_system();
  Random random_;
  Names names_;
  Names durable_names_;
  std::vector<NameChange> unsynced_names_;
};

}  // namespace truenear::test

#endif
