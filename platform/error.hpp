#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace hubwire {

/// Invalid usage or input, which the user can correct. The command exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A run that failed on valid input: a lost rank, a full disk, no convergence. Status 1.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// "`action`: " and the text of errno.
std::string format_errno(std::string_view action);

/// `count` as the narrower type; `item_name` names the counted items in the error.
template <std::integral To, std::integral From>
To checked_cast(From count, std::string_view item_name) {
  if (!std::in_range<To>(count)) {
    throw InputError("too many " + std::string(item_name) + " for one rank (" +
                     std::to_string(count) + "); use more ranks");
  }
  return static_cast<To>(count);
}

}  // namespace hubwire
