#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/block_scan.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

/// The text of a file, directory or glob, distributed in blocks to all threads of all ranks.
class TextInput {
 public:
  TextInput(const std::string& path, const std::string& encoding, RankContext& context);

  /// What messages call the input.
  const std::string& get_name() const { return name_; }
  std::size_t get_part_count() const { return files_.parts.size(); }
  /// The part that determines the layout: the first with more than one row.
  std::size_t get_sample_part_index() const { return sample_part_index_; }
  /// The path of that part, or the name of the file in it if it is an archive.
  const std::string& get_content_name() const;
  /// The part count, archive member and encoding, where they apply.
  std::vector<std::string> get_assumptions() const;
  bool is_transcoded() const { return !detected_encoding_.empty(); }

  /// Calls `inspect` with the first lines of the sample part, padded and equal on every rank. A
  /// ParseError becomes an InputError with the file and line.
  void inspect_head(absl::FunctionRef<void(std::string_view head)> inspect) const;

  /// Calls `parse` for this rank's blocks. Of the ParseErrors that it throws, the first in the
  /// input becomes an InputError on every rank. If a quoted field turns out to span blocks, calls
  /// `restart` and scans again, splitting only outside quotes.
  void scan(const BlockRules& rules, ParseBlock parse, absl::FunctionRef<void()> restart);

  /// In place of scan(), on rank 0: the text of an input that has one part.
  std::unique_ptr<ByteSource> open_source();

 private:
  void list_parts(const std::string& path);
  void broadcast_parts();

  RankContext& context_;
  std::string name_;
  TextFiles files_;
  std::size_t sample_part_index_ = 0;
  std::string member_name_;
  std::string detected_encoding_;
  TextBuffer head_;
};

}  // namespace hubwire
