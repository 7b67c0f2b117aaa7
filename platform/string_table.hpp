#pragma once

#include <cstdint>
#include <string_view>

#include "platform/array.hpp"

namespace hubwire {

/// Byte strings packed end to end; string i is bytes[ends[i - 1], ends[i]).
struct StringTable {
  Array<std::uint64_t> ends;
  Array<char> bytes;

  /// The table of `get_text(0)` to `get_text(count - 1)`.
  template <class GetText>
  static StringTable collect(std::size_t count, const GetText& get_text) {
    StringTable table{.ends = Array<std::uint64_t>(count)};
    std::uint64_t total_bytes = 0;
    for (std::size_t i = 0; i < count; ++i) {
      total_bytes += std::string_view(get_text(i)).size();
      table.ends[i] = total_bytes;
    }
    table.bytes = Array<char>(total_bytes);
    char* next = table.bytes.data();
    for (std::size_t i = 0; i < count; ++i) {
      const auto& text = get_text(i);
      next = std::copy(text.begin(), text.end(), next);
    }
    return table;
  }

  std::size_t size() const { return ends.size(); }
  bool empty() const { return ends.empty(); }
  std::uint64_t start(std::size_t index) const { return index == 0 ? 0 : ends[index - 1]; }
  std::string_view operator[](std::size_t index) const {
    return {bytes.data() + start(index), ends[index] - start(index)};
  }
};

}  // namespace hubwire
