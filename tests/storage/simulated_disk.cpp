#include "simulated_disk.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <stdexcept>
#include <utility>

#include "base/failure.hpp"
#include "base/pages.hpp"

namespace truenear::test {
namespace {

constexpr std::size_t kLargestFile = std::size_t{1} << 20;
constexpr std::size_t kBlock = 4096;

// A write or, without bytes, a new size.
struct Change {
  std::uint64_t offset;
  std::string bytes;

  void apply_to(std::string& contents) const {
    if (bytes.empty()) return contents.resize(offset);
    contents.resize(std::max<std::size_t>(contents.size(), offset + bytes.size()));
    contents.replace(offset, bytes.size(), bytes);
  }

  [[nodiscard]] Change torn(Random& random, std::string_view spared) const {
    if (bytes.empty()) return *this;
    const std::size_t first = random.below(2) * random.below(bytes.size());
    Change part{offset + first, bytes.substr(first, 1 + random.below(bytes.size() - first))};
    if (random.below(2) != 0) return part;
    const auto junk = static_cast<char>(random.next());
    for (std::size_t at = 0; at < part.bytes.size(); ++at) {
      if (part.offset + at >= spared.size() || spared[part.offset + at] != part.bytes[at])
        part.bytes[at] = junk;
    }
    return part;
  }
};

[[noreturn]] void fail_call(std::string_view name, const char* cause = "Input/output error") {
  core::fail(TN_ERROR_FILE, "cannot ", name, " on the simulated disk: ", cause);
}

void require_within_largest(std::uint64_t end) {
  if (end > kLargestFile) throw std::length_error("the file is too large for the simulated disk");
}

}  // namespace

struct SimulatedDisk::Inode {
  core::Pages cache{kLargestFile};  // never moves, so that mappings show later writes
  std::size_t size = 0;
  std::string durable;
  std::vector<Change> unsynced;
  std::set<std::size_t> blocks;
  bool locked = false;
  std::multimap<std::uint64_t, std::weak_ptr<const void>> marks;

  void resize(std::size_t new_size) {
    require_within_largest(new_size);
    // Filling what was cut off, too, makes a mapping that still reads it go wrong.
    std::memset(cache.as<char>() + std::min(size, new_size), 0,
                std::max(size, new_size) - std::min(size, new_size));
    size = new_size;
  }

  void put(std::uint64_t offset, std::string_view bytes) {
    resize(std::max<std::size_t>(size, offset + bytes.size()));
    bytes.copy(cache.as<char>() + offset, bytes.size());
  }
};

class SimulatedDisk::View final : public os::Mapping {
 public:
  View(std::shared_ptr<Inode> inode, std::uint64_t offset)
      : inode_(std::move(inode)), offset_(offset) {}
  [[nodiscard]] const std::byte* data() const override {
    return inode_->cache.as<std::byte>() + offset_;
  }
  void read_ahead(size_t /*offset*/, size_t /*bytes*/) const noexcept override {}

 private:
  std::shared_ptr<Inode> inode_;
  std::uint64_t offset_;
};

class SimulatedDisk::Handle final : public os::File {
 public:
  Handle(SimulatedDisk& disk, std::shared_ptr<Inode> inode)
      : disk_(disk), inode_(std::move(inode)) {}
  ~Handle() override {
    if (holds_lock_) inode_->locked = false;
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  [[nodiscard]] uint64_t size() const override {
    disk_.enter({"examine", false});
    return inode_->size;
  }

  void read(uint64_t offset, void* destination, size_t bytes) const override {
    disk_.enter({"read", false});
    if (offset + bytes > inode_->size) fail_call("read", "the file ends too soon");
    std::memcpy(destination, inode_->cache.as<char>() + offset, bytes);
  }

  void write(uint64_t offset, const void* source, size_t bytes) override {
    const bool fails = disk_.is_to_fail({"write", true});
    const std::size_t count = allocate(offset, fails ? disk_.random_.below(bytes + 1) : bytes);
    if (count != 0) {
      inode_->unsynced.push_back({offset, {static_cast<const char*>(source), count}});
      inode_->put(offset, inode_->unsynced.back().bytes);
      disk_.bytes_written += count;
    }
    if (fails) fail_call("write");
    if (count != bytes) fail_call("write", "No space left on device");
  }

  void truncate(uint64_t size) override {
    disk_.enter({"truncate", true});
    inode_->resize(size);
    inode_->unsynced.push_back({size, {}});
    std::erase_if(inode_->blocks, [size](std::size_t block) { return block * kBlock >= size; });
  }

  void sync() override {
    const bool fails = disk_.is_to_fail({"sync", true});
    const std::vector<Change> changes = std::exchange(inode_->unsynced, {});
    if (fails) fail_call("sync");
    for (const Change& change : changes) change.apply_to(inode_->durable);
    ++disk_.syncs;
  }

  [[nodiscard]] std::unique_ptr<os::Mapping> map(uint64_t offset, size_t bytes) const override {
    disk_.enter({"map", false});
    require_within_largest(offset + bytes);
    return std::make_unique<View>(inode_, offset);
  }

  void unlock() noexcept override {
    if (std::exchange(holds_lock_, false)) inode_->locked = false;
  }

  bool try_lock(const std::string& /*path*/) override {
    disk_.enter({"lock", false});
    if (!std::exchange(inode_->locked, true)) holds_lock_ = true;
    return holds_lock_;
  }

  [[nodiscard]] bool is_at(const std::string& path) const override {
    disk_.enter({"examine", false});
    const auto named = disk_.names_.find(path);
    return named != disk_.names_.end() && named->second == inode_;
  }

  [[nodiscard]] os::Mark mark(const std::string& /*path*/, uint64_t number) const override {
    disk_.enter({"mark", false});
    os::Mark made = std::make_shared<char>();
    inode_->marks.emplace(number, made);
    return made;
  }

  [[nodiscard]] uint64_t first_mark(uint64_t first, uint64_t end) const override {
    std::erase_if(inode_->marks, [](const auto& entry) { return entry.second.expired(); });
    const auto found = inode_->marks.lower_bound(first);
    return found == inode_->marks.end() ? end : std::min(end, found->first);
  }

 private:
  // Returns how many of the bytes there is room for.
  std::size_t allocate(std::uint64_t offset, std::size_t bytes) {
    for (std::size_t at = offset; at < offset + bytes; at = (at / kBlock + 1) * kBlock) {
      if (inode_->blocks.contains(at / kBlock)) continue;
      if (disk_.free_blocks == 0) return at - offset;
      --disk_.free_blocks;
      inode_->blocks.insert(at / kBlock);
    }
    return bytes;
  }

  SimulatedDisk& disk_;
  std::shared_ptr<Inode> inode_;
  bool holds_lock_ = false;
};

SimulatedDisk::SimulatedDisk(const Image& image, std::uint64_t seed) : random_(seed) {
  for (const auto& [path, bytes] : image) {
    Inode& inode = *(names_[path] = std::make_shared<Inode>());
    inode.put(0, bytes);
    inode.durable = bytes;
  }
  durable_names_ = names_;
  os::set_file_system(this);
}

SimulatedDisk::~SimulatedDisk() { os::set_file_system(previous_); }

Image SimulatedDisk::visible() const {
  Image image;
  for (const auto& [path, inode] : names_) image[path].assign(inode->cache.as<char>(), inode->size);
  return image;
}

Image SimulatedDisk::after_power_cut(Survives survives) {
  const auto is_kept = [&] {
    return survives == Survives::kAll || (survives == Survives::kSome && random_.below(2) == 0);
  };
  Names names = durable_names_;
  for (const NameChange& change : unsynced_names_) {
    if (is_kept()) change.apply_to(names);
  }
  Image image;
  for (const auto& [path, inode] : names) {
    std::string& contents = image[path] = inode->durable;
    for (const Change& change : inode->unsynced) {
      if (is_kept()) {
        change.apply_to(contents);
      } else if (is_kept()) {
        change.torn(random_, spares_unchanged_bytes ? std::string_view(contents) : "")
            .apply_to(contents);
      }
    }
  }
  return image;
}

std::string SimulatedDisk::resolve(const std::string& path) {
  enter({"find", false});
  return path;
}

std::unique_ptr<os::File> SimulatedDisk::open(const std::string& path, Mode /*mode*/) {
  enter({"open", false});
  return names_.contains(path) ? std::make_unique<Handle>(*this, names_.at(path)) : nullptr;
}

std::unique_ptr<os::File> SimulatedDisk::create(const std::string& path,
                                                const os::File* /*replaced*/,
                                                const os::File* /*source*/) {
  enter({"create", true});
  if (names_.contains(path)) return nullptr;
  change_name({"", path, std::make_shared<Inode>()});
  return std::make_unique<Handle>(*this, names_.at(path));
}

bool SimulatedDisk::rename(const std::string& from, const std::string& to, bool replace) {
  enter({"rename", true});
  if (replace) {
    change_name({from, to, names_.at(from)});
    return true;
  }
  if (names_.contains(to)) return false;
  // As on POSIX, this is a link and an unlink.
  change_name({"", to, names_.at(from)});
  change_name({from, "", nullptr});
  return true;
}

void SimulatedDisk::remove(const std::string& path) {
  enter({"remove", true});
  change_name({path, "", nullptr});
}

void SimulatedDisk::sync_folder_of(const std::string& /*path*/) {
  enter({"sync the folder", true});
  durable_names_ = names_;
  unsynced_names_.clear();
  ++syncs;
}

void SimulatedDisk::enter(const Call& call) const {
  if (is_to_fail(call)) fail_call(call.name);
}

void SimulatedDisk::NameChange::apply_to(Names& names) const {
  names.erase(from);
  if (!to.empty()) names[to] = inode;
}

void SimulatedDisk::change_name(const NameChange& change) {
  change.apply_to(names_);
  unsynced_names_.push_back(change);
}

}  // namespace truenear::test
