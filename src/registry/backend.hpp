#pragma once

#include <truenear/plugin.h>

#include <string>
#include <vector>

#include "registry/session.hpp"

namespace truenear::core {

struct Device {
  const tn_backend* table = nullptr;
  size_t index = 0;
  std::string name;  // such as "cuda:1"
  std::string description;
  uint64_t memory_bytes = 0;
  double values_per_second = 0;
  double overhead_seconds = 0;
  bool checked = false;  // for good
  std::string failure;   // of the last self-check
};

// What is known of one back end. It is opened, probed and checked in steps, each only when needed,
// and the outcome of each is kept. The registry serialises the calls and never destroys one.
class Backend {
 public:
  explicit Backend(const tn_backend& built_in);
  Backend(std::string name, std::string path);
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  // Whether it opened, and lets "auto" consider it for such rows.
  [[nodiscard]] bool serves_auto(tn_dtype dtype) const;

  // Probes on the first call. Empty if opening or probing failed.
  std::vector<Device>& devices();
  // Runs the device's self-check, until one gets as far as a right or a wrong answer. A lack
  // of memory is thrown.
  bool passes_check(Device& device, WithoutRoom without_room = WithoutRoom::kSlowDown) const;
  // Null if there is none; reason() and remedy() then say why.
  Device* first_usable_device();

  [[nodiscard]] std::string reason() const;
  [[nodiscard]] std::string remedy() const;

 private:
  void open();
  void probe();
  void skip(const std::string& reason);

  std::string name_;
  std::string path_;
  tn_backend table_{};  // a copy, in which the functions of later versions are null
  bool probed_ = false;
  std::vector<Device> devices_;
  std::string failure_;
  std::string remedy_;
};

}  // namespace truenear::core
