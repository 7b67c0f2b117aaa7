#include "io/text/parse_input.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "io/text/block_parser.hpp"

namespace hubwire {

std::vector<ParsedBlock> parse_blocks(TextInput& input, const TextLayout& layout,
                                      const ReadOptions& options, IdDictionaries& dictionaries,
                                      ThreadPool& pool) {
  std::vector<BlockParser> parsers;
  parsers.reserve(pool.size());
  for (int thread_index = 0; thread_index < pool.size(); ++thread_index) {
    parsers.emplace_back(layout, options, dictionaries);
  }
  const BlockRules rules{.separator = layout.separator,
                         .max_line_bytes = layout.has_list_rows() ? kMaxListBytes : kMaxRowBytes,
                         .has_numbered_lines = layout.row_kind == RowKind::metis};
  const IdEncoding initial_encoding = dictionaries.encoding;
  const std::size_t initial_uuid_count = dictionaries.uuids.size();
  const std::size_t initial_string_count = dictionaries.strings.size();
  std::vector<ParsedBlock> blocks;
  std::mutex mutex;
  input.scan(
      rules,
      [&](const TextBlock& block, int thread_index) {
        ParsedBlock parsed = parsers[thread_index].parse(
            block, block.position.part_index == input.get_sample_part_index());
        const std::scoped_lock lock(mutex);
        blocks.push_back(std::move(parsed));
      },
      [&] {
        blocks.clear();
        dictionaries.encoding = initial_encoding;
        if (initial_encoding == IdEncoding::word) dictionaries.first_name.clear();
        dictionaries.uuids.keep_first(initial_uuid_count, pool);
        dictionaries.strings.keep_first(initial_string_count, pool);
      });
  std::ranges::sort(blocks, {}, [](const ParsedBlock& block) {
    return std::pair(block.position.part_index, block.position.offset);
  });
  return blocks;
}

ParsedInput parse_vertex_list(const ReadOptions& options, const TextLayout* graph,
                              IdDictionaries& dictionaries, RankContext& context) {
  TextInput input(options.vertices_file, options.encoding, context);
  ParsedInput list{.name = input.get_name()};
  input.inspect_head([&](std::string_view head) {
    list.layout = detect_vertex_layout(head, input.get_content_name(), graph, options);
  });
  list.blocks = parse_blocks(input, list.layout, options, dictionaries, context.pool);
  return list;
}

}  // namespace hubwire
