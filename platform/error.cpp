#include "platform/error.hpp"

#include <cerrno>
#include <system_error>

namespace hubwire {

std::string format_errno(std::string_view action) {
  const int code = errno;
  return std::string(action) + ": " + std::generic_category().message(code);
}

}  // namespace hubwire
