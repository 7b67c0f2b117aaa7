#include "transport/launch/address_space.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "platform/error.hpp"

namespace hubwire {
namespace {

rlim_t get_address_space_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur;
}

}  // namespace

bool is_address_space_limited() { return get_address_space_limit() != RLIM_INFINITY; }

bool has_address_space(std::size_t bytes) {
  void* probe = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return probe != MAP_FAILED && munmap(probe, bytes) == 0;
}

void require_address_space(std::size_t bytes, std::string_view action) {
  if (has_address_space(bytes)) return;
  throw RunError(fmt::format(
      "cannot {}: that needs {} MiB more address space than is in use, but `ulimit -v` is {} KiB",
      action, bytes >> 20, get_address_space_limit() >> 10));
}

}  // namespace hubwire
