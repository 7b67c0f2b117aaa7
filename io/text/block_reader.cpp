#include "io/text/block_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace hubwire {
namespace {

ParseError make_long_line_error(const char* line, const BlockRules& rules) {
  return {line, fmt::format("the line is longer than the limit of {} MiB, or has an unclosed quote",
                            rules.max_line_bytes >> 20)};
}

// The offset of the first line end in the bytes [begin, limit) of `file`, or `limit`. A line that
// exceeds the limit is never held in memory.
std::uint64_t find_line_end_offset(const InputFile& file, std::uint64_t begin,
                                   std::uint64_t limit) {
  std::string window;
  for (std::size_t size = 4096; begin < limit; size = std::min(2 * size, kMinBlockBytes)) {
    window.resize(std::min<std::uint64_t>(size, limit - begin));
    file.read_at(begin, window);
    if (const std::size_t index = find_first_line_end(window); index != std::string_view::npos) {
      return begin + index;
    }
    begin += window.size();
  }
  return limit;
}

}  // namespace

void read_range(const InputFile& file, std::uint64_t begin, std::uint64_t end,
                const BlockRules& rules, TextBuffer& buffer, TextBlock& block) {
  // The byte before `begin` shows whether a line starts there.
  const std::uint64_t origin = begin == 0 ? 0 : begin - 1;
  buffer.truncate(0);
  file.read_at(origin, buffer.extend(end - origin));
  const std::string_view range = buffer.pad();
  std::size_t first = 0;
  if (begin > 0) {
    first = std::min(range.size(), find_first_line_end(range));
    first = skip_line_end(range.data() + first) - range.data();
  }
  block.position.offset = origin + first;
  block.text = {};
  if (first >= range.size()) return;

  const std::size_t last_line = find_last_line_end(range.substr(0, range.size() - 1)) + 1;
  const std::uint64_t limit = origin + last_line + rules.max_line_bytes + 1;
  const std::uint64_t line_end = find_line_end_offset(file, end - 1, std::min(limit, file.size()));
  if (line_end == limit) {
    block.text = range.substr(first);
    throw make_long_line_error(range.data() + std::max(first, last_line), rules);
  }
  // One more byte, which may be the LF of a CRLF.
  file.read_at(end, buffer.extend(std::min(line_end + 2, file.size()) - end));
  const char* text = buffer.pad().data();
  buffer.truncate(
      std::min<std::size_t>(buffer.size(), skip_line_end(text + (line_end - origin)) - text));
  block.text = buffer.pad().substr(first);
}

BlockStream::BlockStream(std::unique_ptr<ByteSource> source, std::size_t part_index)
    : source_(std::move(source)), position_{.part_index = part_index, .preceding_line_count = 0} {}

void BlockStream::append_bytes(TextBuffer& buffer, std::size_t count) {
  if (is_at_end_) return;
  const std::size_t size = buffer.size();
  const std::size_t read_count = source_->read(buffer.extend(count));
  buffer.truncate(size + read_count);
  is_at_end_ = read_count < count;
}

std::string_view BlockStream::peek_lines(std::size_t size) {
  if (size > pending_.size()) append_bytes(pending_, size - pending_.size());
  const std::string_view text = pending_.view();
  if (is_at_end_) return text;
  constexpr std::size_t kPartialLineBytes = 4096;
  const std::size_t complete_size = get_complete_lines_size(text);
  return text.substr(0, complete_size > 0 ? complete_size : kPartialLineBytes);
}

std::unique_ptr<ByteSource> BlockStream::release_source() {
  return prepend_bytes(std::string(pending_.view()), is_at_end_ ? nullptr : std::move(source_));
}

bool BlockStream::read_block(const BlockRules& rules, TextBuffer& buffer, TextBlock& block) {
  block = {.position = position_};
  buffer.truncate(0);
  buffer.append(pending_.view());
  pending_.truncate(0);
  // Blocks start small, so that a short file still keeps every thread busy.
  append_bytes(buffer, std::clamp(position_.offset / 8, kMinBlockBytes, kMaxBlockBytes));
  std::size_t size = 0;
  while (!is_at_end_) {
    size = get_complete_lines_size(buffer.view(), rules.separator);
    if (size > 0) break;
    if (buffer.size() > rules.max_line_bytes) {
      is_at_end_ = true;
      block.text = buffer.view();
      throw make_long_line_error(block.text.data(), rules);
    }
    append_bytes(buffer, std::min(buffer.size(), rules.max_line_bytes + 1 - buffer.size()));
  }
  if (is_at_end_) size = buffer.size();
  pending_.append(buffer.view().substr(size));
  buffer.truncate(size);
  block.text = buffer.pad();

  position_.offset += size;
  position_.preceding_line_count =
      position_.preceding_line_count.value_or(0) + count_lines(block.text);
  if (rules.has_numbered_lines)
    position_.preceding_non_comment_count += count_non_comment_lines(block.text);
  return size > 0;
}

}  // namespace hubwire
