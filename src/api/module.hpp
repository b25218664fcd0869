#pragma once

#include <truenear/truenear.h>

#include <deque>
#include <vector>

#include "module/factory.hpp"

// A module together with the C structs that describe it.
struct tn_module : truenear::core::Module {
  explicit tn_module(Module made);
  tn_module(const tn_module&) = delete;
  tn_module& operator=(const tn_module&) = delete;

  [[nodiscard]] tn_module_info info() const;
  [[nodiscard]] const tn_function_info& function(size_t index) const { return functions_[index]; }

 private:
  std::vector<const char*> targets_;
  // Deques, whose elements stay where they are.
  std::deque<std::vector<const char*>> arguments_;
  std::deque<tn_function_info> functions_;
  std::deque<tn_source_info> sources_;
  std::vector<const tn_function_info*> function_pointers_;
  std::vector<const tn_source_info*> source_pointers_;
};
