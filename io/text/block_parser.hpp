#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/text/block_builder.hpp"
#include "io/text/block_reader.hpp"
#include "io/text/layout/layout.hpp"

namespace hubwire {

/// Splits blocks of text into rows for a BlockBuilder. Each thread has its own.
class alignas(64) BlockParser {
 public:
  BlockParser(const TextLayout& layout, const ReadOptions& options, IdDictionaries& dictionaries);

  /// The sample part is known to start with the layout's preamble. Throws ParseError.
  ParsedBlock parse(const TextBlock& block, bool is_sample_part);

 private:
  using Fields = BlockBuilder::Fields;

  void parse_rows(std::string_view text);
  /// The fast path. Returns the first row that it does not handle.
  const char* parse_plain_rows(const char* cursor);
  template <bool kEndpointsFirst, bool kIsSigned>
  const char* parse_plain_integers(const char* cursor);
  template <bool kEndpointsFirst>
  const char* parse_plain_names(const char* cursor);
  template <bool kEndpointsFirst, class Id, class AddEdge>
  const char* scan_plain_rows(const char* cursor, AddEdge add_edge);
  /// Returns the start of the next row.
  const char* parse_row(const char* row, const char* end);
  bool is_comment(const char* row, const char* end);
  bool is_repeated_header(Fields fields);
  void parse_edge_row(Fields fields);
  void parse_list_row(Fields fields);
  void parse_metis_lines(std::string_view text, std::uint64_t vertex);
  void parse_metis_line(Fields fields, std::uint64_t vertex);
  void validate_width(Fields fields) const;
  [[noreturn]] void fail(const std::string& message) const;

  const TextLayout& layout_;
  const ReadOptions& options_;
  BlockBuilder builder_;
  RowSplitter splitter_;
  const char* row_ = nullptr;
  /// The layout and the block allow the fast path.
  bool has_plain_rows_ = false;
  /// The next row is the first of a part, and so may be a header.
  bool is_part_start_ = false;
};

}  // namespace hubwire
