#include "io/text/layout/prologue.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "io/text/lines.hpp"

namespace hubwire {

TokenizedLine tokenize_line(const char* begin) {
  constexpr std::size_t kMaxLineBytes = 256;
  std::string line(get_rest_of_line(begin).substr(0, kMaxLineBytes));
  absl::AsciiStrToLower(&line);
  return {begin, absl::StrSplit(line, absl::ByAnyChar(" \t:#%"), absl::SkipEmpty())};
}

Prologue::Prologue(std::string_view head, bool is_dimacs) : head(head) {
  constexpr std::size_t kMaxCommentCount = 100;
  const char* last_comment = nullptr;
  const char* line = remove_bom(head).data();
  for (; line < head.end(); line = skip_empty_lines(find_next_line(line), head.end())) {
    const char mark = *skip_blanks(line);
    if (is_line_end(mark)) continue;
    if (!is_comment_mark(mark) && !(is_dimacs && mark == 'c')) break;
    if (comments.size() < kMaxCommentCount) {
      comments.push_back(tokenize_line(line));
    } else {
      last_comment = line;
    }
  }
  if (last_comment != nullptr) comments.push_back(tokenize_line(last_comment));
  first_line = tokenize_line(std::min(line, head.end()));
}

TokenizedLine Prologue::get_banner() const {
  return comments.empty() ? TokenizedLine{.begin = first_line.begin} : comments.front();
}

std::string Prologue::get_text() const {
  return {head.begin(), std::min(head.end(), find_next_line(first_line.begin))};
}

}  // namespace hubwire
