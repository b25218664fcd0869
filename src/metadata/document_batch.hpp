#pragma once

#include <string>
#include <vector>

#include "metadata/schema.hpp"

namespace truenear::core {

// Documents on their way to a shelf, and the columns that they have.
class DocumentBatch {
 public:
  // A caller's object, or null for no members, on top of the fields of `base`. A member that is
  // null or NaN takes its field away. It fails if a column would have unlike types.
  void add(const tn_value& row, const DocumentParts& base);
  // As it is, from another shelf.
  void copy(const DocumentParts& document);

  [[nodiscard]] size_t size() const { return ends_.size(); }
  [[nodiscard]] size_t bytes() const { return short_parts_.size() + long_parts_.size(); }
  [[nodiscard]] DocumentParts operator[](size_t index) const;
  [[nodiscard]] const Schema& schema() const { return schema_; }

 private:
  struct Ends {
    size_t short_part = 0;
    size_t long_part = 0;
  };
  struct Member {
    std::string_view name;
    const tn_value* value;
    bool is_written = false;
  };

  void add_members(const tn_value& row, const DocumentParts& base);
  void put(const Member& member);
  void put(std::string_view name, tn_value_kind tag, std::string_view body);

  std::string short_parts_;
  std::string long_parts_;
  std::vector<Ends> ends_;
  Schema schema_;
  std::vector<Member> members_;  // of the row at hand, by name
  std::string body_;
};

}  // namespace truenear::core
