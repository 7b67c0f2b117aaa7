#include "job/input_size.hpp"

#include <glob.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "partition/prepared/prepared.hpp"

namespace hubwire {
namespace {

/// Below this much text, starting the fabric and exchanging the edges costs more than it saves.
constexpr std::uintmax_t kSmallInputBytes = std::uintmax_t{1} << 30;
constexpr std::uintmax_t kTypicalCompressionRatio = 4;

/// Returns nothing for a pipe, a URL or a missing file.
std::optional<std::uintmax_t> estimate_text_bytes(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) {
    std::uintmax_t bytes = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path, error)) {
      if (entry.is_regular_file(error)) bytes += estimate_text_bytes(entry).value_or(0);
      if (bytes >= kSmallInputBytes) break;
    }
    return bytes;
  }
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) return std::nullopt;
  for (const char* extension : {".gz", ".zst", ".bz2", ".xz", ".zip", ".tgz", ".parquet"}) {
    if (path.extension() == extension) return bytes * kTypicalCompressionRatio;
  }
  return bytes;
}

}  // namespace

bool is_small_input(const std::string& path) {
  if (path == "-") return false;
  if (is_prepared(path)) return !std::filesystem::exists(get_part_path(path, 1));
  if (const auto bytes = estimate_text_bytes(path)) return *bytes < kSmallInputBytes;
  glob_t matches{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&matches, globfree);
  if (glob(path.c_str(), GLOB_NOSORT, nullptr, &matches) != 0) return false;
  std::uintmax_t total_bytes = 0;
  for (const char* match : std::span(matches.gl_pathv, matches.gl_pathc)) {
    total_bytes += estimate_text_bytes(match).value_or(kSmallInputBytes);
    if (total_bytes >= kSmallInputBytes) return false;
  }
  return true;
}

LaunchOptions adapt_launch_to_input(LaunchOptions launch, const GraphOptions& graph) {
  // A list of memory sizes is written for a particular rank count.
  if (graph.placement.memory_bytes.size() <= 1) {
    launch.is_input_small = [path = graph.read.address] { return is_small_input(path); };
  }
  return launch;
}

}  // namespace hubwire
