// The line-based formats. The first three bytes select the options, and the rest is the file.

#include <array>
#include <cstdint>

#include "text_options.hpp"

namespace hubwire {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::array kFormats = {"",    "sif",    "adjacency", "metis",
                                   "mtx", "dimacs", "tsv",       "konect"};
  read_fuzzed_text(kFormats, data, size);
  return 0;
}

}  // namespace hubwire
