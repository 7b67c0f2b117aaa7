#include "io/text/text_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/input/input_stream.hpp"
#include "io/printable.hpp"
#include "platform/error.hpp"
#include "transport/collectives/collectives.hpp"

namespace hubwire {
namespace {

constexpr std::size_t kHeadBytes = std::size_t{128} << 10;

// Whether `head` extends past the comments and a header.
bool has_data_rows(std::string_view head) {
  int row_count = 0;
  while (!head.empty() && row_count < 2) {
    head = {skip_empty_lines(head.begin(), head.end()), head.end()};
    const std::string_view line = head.substr(0, find_first_line_end(head));
    if (!line.empty() && !is_comment_mark(line.front()) && !line.starts_with("c ")) ++row_count;
    head.remove_prefix(std::min(head.size(), line.size() + 1));
  }
  return row_count == 2;
}

std::string_view peek_head(BlockStream& stream) {
  std::size_t size = kHeadBytes;
  while (!has_data_rows(stream.peek_lines(size)) && size < kMaxRowBytes && !stream.is_at_end()) {
    size *= 2;
  }
  return stream.peek_lines(size);
}

}  // namespace

TextInput::TextInput(const std::string& path, const std::string& encoding, RankContext& context)
    : context_(context), name_(get_input_name(path)), files_{.encoding = encoding} {
  if (context.comm.rank() == 0) list_parts(path);
  if (context.comm.size() > 1) broadcast_parts();
  head_.pad();
}

void TextInput::list_parts(const std::string& path) {
  const std::vector<std::string> paths = list_part_files(path);
  for (const std::string& part_path : paths) {
    const bool is_seekable = is_seekable_path(part_path);
    if (!is_seekable && paths.size() > 1) {
      throw InputError(part_path + " is not a regular file, so it cannot be a part");
    }
    files_.parts.push_back({part_path, is_seekable ? InputFile(part_path).size() : 0,
                            is_splittable_file(part_path, files_.encoding)});
    if (has_data_rows(head_.view())) continue;
    InputStream input = open_input_stream(part_path, files_.encoding);
    auto stream = std::make_unique<BlockStream>(std::move(input.source), files_.parts.size() - 1);
    const std::string_view head = peek_head(*stream);
    if (head_.size() == 0 || has_data_rows(head)) {
      head_.truncate(0);
      head_.append(head);
      sample_part_index_ = files_.parts.size() - 1;
      member_name_ = std::move(input.member_name);
      detected_encoding_ = std::move(input.encoding);
    }
    // A pipe cannot be opened again, and an archive would be listed again.
    if (paths.size() == 1 && !files_.parts[0].is_splittable) files_.open_stream = std::move(stream);
  }
}

void TextInput::broadcast_parts() {
  Communicator& comm = context_.comm;
  const std::string head = broadcast(comm, head_.view());
  head_.truncate(0);
  head_.append(head);
  std::string message =
      fmt::format("{1}{0}{2}{0}{3}{0}", '\0', sample_part_index_, member_name_, detected_encoding_);
  for (const TextPart& part : files_.parts) {
    message += fmt::format("{1}{0}{2}{0}{3:d}{0}", '\0', part.path, part.size, part.is_splittable);
  }
  message = broadcast(comm, message);
  std::string_view rest = message;
  const auto read_field = [&] {
    const std::string_view field = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(field.size() + 1);
    return std::string(field);
  };
  sample_part_index_ = std::stoull(read_field());
  member_name_ = read_field();
  detected_encoding_ = read_field();
  files_.parts.clear();
  while (!rest.empty()) {
    TextPart& part = files_.parts.emplace_back();
    part.path = read_field();
    part.size = std::stoull(read_field());
    part.is_splittable = read_field() == "1";
  }
}

const std::string& TextInput::get_content_name() const {
  return member_name_.empty() ? files_.parts[sample_part_index_].path : member_name_;
}

std::vector<std::string> TextInput::get_assumptions() const {
  std::vector<std::string> assumptions;
  if (get_part_count() > 1) assumptions.push_back(fmt::format("{} parts", get_part_count()));
  if (!member_name_.empty()) assumptions.push_back(quote_text(member_name_) + " in the archive");
  if (is_transcoded()) assumptions.push_back("encoding " + printable(detected_encoding_));
  return assumptions;
}

void TextInput::inspect_head(absl::FunctionRef<void(std::string_view head)> inspect) const {
  try {
    inspect(head_.view());
  } catch (const ParseError& error) {
    throw InputError(format_line_error(files_.parts[sample_part_index_].path,
                                       count_lines({head_.view().data(), error.position}) + 1,
                                       error.what()));
  }
}

void TextInput::scan(const BlockRules& rules, ParseBlock parse, absl::FunctionRef<void()> restart) {
  if (scan_blocks(files_, rules, rules.has_numbered_lines, parse, context_)) return;
  restart();
  scan_blocks(files_, rules, true, parse, context_);
}

std::unique_ptr<ByteSource> TextInput::open_source() {
  if (!files_.open_stream) return open_input_stream(files_.parts[0].path, files_.encoding).source;
  return std::exchange(files_.open_stream, nullptr)->release_source();
}

}  // namespace hubwire
