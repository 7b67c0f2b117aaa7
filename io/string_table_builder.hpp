#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "platform/string_table.hpp"

namespace hubwire {

/// Makes a StringTable of strings whose number and lengths are not known beforehand.
class StringTableBuilder {
 public:
  /// Append a string's bytes here, then call end_string().
  std::string& bytes() { return bytes_; }
  void end_string() { ends_.push_back(bytes_.size()); }

  void add(std::string_view text) {
    bytes_ += text;
    end_string();
  }

  /// Leaves the builder empty.
  StringTable take() {
    StringTable table{Array<std::uint64_t>::copy_of(ends_), Array<char>::copy_of(bytes_)};
    ends_.clear();
    bytes_.clear();
    return table;
  }

 private:
  std::vector<std::uint64_t> ends_;
  std::string bytes_;
};

}  // namespace hubwire
