#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/block_reader.hpp"
#include "transport/rank_context.hpp"

namespace hubwire {

struct TextPart {
  std::string path;
  /// In bytes as stored; zero for a pipe.
  std::uint64_t size = 0;
  /// Any rank can read any range of its text.
  bool is_splittable = false;
};

struct TextFiles {
  std::vector<TextPart> parts;
  /// ReadOptions::encoding.
  std::string encoding;
  /// On rank 0, the stream of a single part that is not splittable, until it is scanned.
  std::unique_ptr<BlockStream> open_stream;
};

using ParseBlock = absl::FunctionRef<void(const TextBlock& block, int thread_index)>;

/// One pass of TextInput::scan(). With `is_sequential`, each part is split from its start. Returns
/// false if only such a pass can determine where the rows end.
bool scan_blocks(TextFiles& files, const BlockRules& rules, bool is_sequential, ParseBlock parse,
                 RankContext& context);

/// "FILE:LINE: MESSAGE".
std::string format_line_error(const std::string& path, std::uint64_t line_number,
                              std::string_view message);

}  // namespace hubwire
