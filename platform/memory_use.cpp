#include "platform/memory_use.hpp"

#include <fstream>
#include <string>

namespace hubwire {

std::uint64_t get_peak_resident_bytes() {
  // getrusage would give the parent's peak if that was higher, since it survives exec.
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  std::uint64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes << 10;
}

}  // namespace hubwire
