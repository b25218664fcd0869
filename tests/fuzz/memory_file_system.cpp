#include "memory_file_system.hpp"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <set>
#include <utility>

#include "base/failure.hpp"

namespace truenear::fuzz {
namespace {
class MemoryMapping;
}

struct MemoryFileSystem::Contents {
  std::string bytes;
  std::set<MemoryMapping*> mappings;
  const os::File* locked_by = nullptr;
  std::multimap<uint64_t, std::weak_ptr<const void>> marks;
};

namespace {

using Contents = MemoryFileSystem::Contents;

// A copy in a block of its own, so that the sanitizer guards both of its ends.
class MemoryMapping final : public os::Mapping {
 public:
  MemoryMapping(std::shared_ptr<Contents> file, size_t offset, size_t size)
      : file_(std::move(file)),
        offset_(offset),
        size_(size),
        data_(static_cast<std::byte*>(::operator new(size, kAlignment))) {
    file_->mappings.insert(this);
    follow_file();
  }
  ~MemoryMapping() override {
    file_->mappings.erase(this);
    ::operator delete(data_, kAlignment);
  }

  [[nodiscard]] const std::byte* data() const override { return data_; }
  void read_ahead(size_t /*offset*/, size_t /*bytes*/) const noexcept override {}

  void follow_file() {
    const std::string_view whole = file_->bytes;
    const std::string_view part = whole.substr(std::min(offset_, whole.size()), size_);
    ASAN_UNPOISON_MEMORY_REGION(data_, part.size());
    std::memcpy(data_, part.data(), part.size());
    ASAN_POISON_MEMORY_REGION(data_ + part.size(), size_ - part.size());
  }

 private:
  static constexpr std::align_val_t kAlignment{64};

  std::shared_ptr<Contents> file_;
  size_t offset_;
  size_t size_;
  std::byte* data_;
};

class MemoryFile final : public os::File {
 public:
  MemoryFile(const MemoryFileSystem& system, std::shared_ptr<Contents> file)
      : system_(system), file_(std::move(file)) {}
  ~MemoryFile() override {
    if (file_->locked_by == this) file_->locked_by = nullptr;
  }

  [[nodiscard]] uint64_t size() const override { return file_->bytes.size(); }

  void read(uint64_t offset, void* destination, size_t bytes) const override {
    if (offset > size() || bytes > size() - offset) core::fail(TN_ERROR_FILE, "read past the end");
    file_->bytes.copy(static_cast<char*>(destination), bytes, offset);
  }

  void write(uint64_t offset, const void* source, size_t bytes) override {
    file_->bytes.resize(std::max(size(), offset + bytes));
    file_->bytes.replace(offset, bytes, static_cast<const char*>(source), bytes);
    update_mappings();
  }

  void truncate(uint64_t size) override {
    file_->bytes.resize(size);
    update_mappings();
  }

  void sync() override {}

  [[nodiscard]] std::unique_ptr<os::Mapping> map(uint64_t offset, size_t bytes) const override {
    return std::make_unique<MemoryMapping>(file_, offset, bytes);
  }

  void unlock() noexcept override {
    if (file_->locked_by == this) file_->locked_by = nullptr;
  }

  bool try_lock(const std::string& /*path*/) override {
    if (file_->locked_by == nullptr) file_->locked_by = this;
    return file_->locked_by == this;
  }

  [[nodiscard]] bool is_at(const std::string& path) const override {
    return system_.find(path) == file_.get();
  }

  [[nodiscard]] os::Mark mark(const std::string& /*path*/, uint64_t number) const override {
    os::Mark made = std::make_shared<char>();
    file_->marks.emplace(number, made);
    return made;
  }

  [[nodiscard]] uint64_t first_mark(uint64_t first, uint64_t end) const override {
    for (const auto& [number, mark] : file_->marks) {
      if (number >= first && number < end && !mark.expired()) return number;
    }
    return end;
  }

 private:
  void update_mappings() {
    for (MemoryMapping* mapping : file_->mappings) mapping->follow_file();
  }

  const MemoryFileSystem& system_;
  std::shared_ptr<Contents> file_;
};

}  // namespace

void MemoryFileSystem::put(const std::string& path, std::string_view bytes) {
  (files_[path] = std::make_shared<Contents>())->bytes = bytes;
}

const Contents* MemoryFileSystem::find(const std::string& path) const {
  const auto found = files_.find(path);
  return found == files_.end() ? nullptr : found->second.get();
}

std::unique_ptr<os::File> MemoryFileSystem::open(const std::string& path, Mode /*mode*/) {
  return files_.contains(path) ? std::make_unique<MemoryFile>(*this, files_.at(path)) : nullptr;
}

std::unique_ptr<os::File> MemoryFileSystem::create(const std::string& path,
                                                   const os::File* /*replaced*/,
                                                   const os::File* /*source*/) {
  if (files_.contains(path)) return nullptr;
  put(path, "");
  return open(path, Mode::kWrite);
}

bool MemoryFileSystem::rename(const std::string& from, const std::string& to, bool replace) {
  if (!replace && files_.contains(to)) return false;
  files_[to] = files_.at(from);
  files_.erase(from);
  return true;
}

}  // namespace truenear::fuzz
