#pragma once

#include <string>
#include <string_view>

namespace hubwire {

bool is_utf8(std::string_view text);

/// Users' text as it may go to a terminal: truncated, with control characters and bytes that are
/// not UTF-8 written as \xNN.
std::string printable(std::string_view text);

/// printable(text) in single quotes, for messages.
inline std::string quote_text(std::string_view text) { return "'" + printable(text) + "'"; }

}  // namespace hubwire
