#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/numbers.hpp"

namespace hubwire {

/// The start of a line as lower-case words, without comment marks and colons.
struct TokenizedLine {
  const char* begin = nullptr;
  std::vector<std::string> words;

  /// Empty past the last word.
  std::string_view get_word(std::size_t index) const {
    return index < words.size() ? std::string_view(words[index]) : "";
  }
  std::optional<std::uint64_t> get_integer(std::size_t index) const {
    return parse_exact_number<std::uint64_t>(get_word(index));
  }
  bool has_three_integers() const {
    return words.size() == 3 && get_integer(0) && get_integer(1) && get_integer(2);
  }
  /// DIMACS: "p KIND VERTICES EDGES".
  bool is_problem_line() const { return get_word(0) == "p" && get_integer(2) && get_integer(3); }
};

TokenizedLine tokenize_line(const char* begin);

/// The comments at the start of a text, and the line after them.
struct Prologue {
  /// `head` is padded. With `is_dimacs`, lines that start with 'c' are comments too.
  explicit Prologue(std::string_view head, bool is_dimacs = false);

  /// The first comment, or an empty line.
  TokenizedLine get_banner() const;
  /// The text up to the end of `first_line`.
  std::string get_text() const;

  std::string_view head;
  /// At most the first 100, and the last.
  std::vector<TokenizedLine> comments;
  TokenizedLine first_line;
};

}  // namespace hubwire
