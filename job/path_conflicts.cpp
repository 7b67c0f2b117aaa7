#include "job/path_conflicts.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include "io/glob.hpp"
#include "io/table/arrow_module.hpp"
#include "platform/error.hpp"

namespace hubwire {
namespace {

using FileId = std::pair<dev_t, ino_t>;

/// Nothing for a missing file, a device or a pipe, none of which holds data to lose.
std::optional<FileId> get_file_id(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

/// The absolute path that writing to `path` creates, even through a dangling symbolic link.
std::filesystem::path resolve_output_path(std::filesystem::path path) {
  constexpr int kMaxLinkCount = 40;
  std::error_code error;
  for (int count = 0; count < kMaxLinkCount && std::filesystem::is_symlink(path, error); ++count) {
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  path = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return path.has_filename() ? path : path.parent_path();
}

bool is_inside_directory(const std::filesystem::path& path,
                         const std::filesystem::path& directory) {
  return std::mismatch(directory.begin(), directory.end(), path.begin(), path.end()).first ==
         directory.end();
}

/// Readers of part files skip these names, but .meta belongs to a GraphBuffer.
bool is_skipped_by_readers(const std::string& name) {
  return (name.starts_with('.') || name.starts_with('_')) && name != ".meta";
}

std::vector<std::string> list_glob_matches(const std::string& pattern) {
  glob_t result{};
  glob(pattern.c_str(), 0, nullptr, &result);  // NOLINT(concurrency-mt-unsafe)
  std::vector<std::string> matches(result.gl_pathv, result.gl_pathv + result.gl_pathc);
  globfree(&result);
  return matches;
}

/// Everything that reading one input path touches.
class InputFootprint {
 public:
  explicit InputFootprint(const std::string& path) {
    std::error_code ignored;
    if (path == "-") {
      add_entry("/dev/stdin");
    } else if (std::filesystem::exists(path, ignored) || path.find_first_of("*?[{") == path.npos) {
      add_entry(path);
    } else {
      patterns_ = expand_braces(path);
      for (const std::string& pattern : patterns_) {
        for (const std::string& match : list_glob_matches(pattern)) add_entry(match);
      }
    }
  }

  /// Whether `path` is one of the files or directories.
  bool contains_file(const std::filesystem::path& path) const {
    const std::optional<FileId> id = get_file_id(path);
    return id && file_ids_.contains(*id);
  }

  /// Whether one of the files is below `directory`.
  bool overlaps_directory(const std::filesystem::path& directory) const {
    std::error_code error;
    for (std::filesystem::recursive_directory_iterator entry(directory, error), end;
         !error && entry != end; entry.increment(error)) {
      if (contains_file(*entry)) return true;
    }
    return false;
  }

  /// Whether a file created at the resolved `path` would become part of the input.
  bool would_include(const std::filesystem::path& path) const {
    for (auto child = path; child.has_relative_path(); child = child.parent_path()) {
      if (matches_glob(child)) return true;
      if (is_skipped_by_readers(child.filename())) return false;
      if (contains_file(child.parent_path())) return true;
    }
    return false;
  }

 private:
  void add_entry(const std::filesystem::path& path) {
    const std::optional<FileId> id = get_file_id(path);
    if (!id || !file_ids_.insert(*id).second) return;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
      if (!is_skipped_by_readers(entry->path().filename())) add_entry(*entry);
    }
  }

  bool matches_glob(const std::filesystem::path& path) const {
    return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
      return matches_pattern(pattern.substr(0, pattern.find_last_not_of('/') + 1), path);
    });
  }

  /// Compares the missing tail of `path` by name, and its existing parent by identity.
  static bool matches_pattern(const std::filesystem::path& pattern,
                              const std::filesystem::path& path) {
    if (fnmatch(pattern.filename().c_str(), path.filename().c_str(), FNM_PERIOD) != 0) return false;
    const std::filesystem::path parent_pattern =
        pattern.has_parent_path() ? pattern.parent_path() : ".";
    if (!get_file_id(path.parent_path()))
      return matches_pattern(parent_pattern, path.parent_path());
    return std::ranges::any_of(list_glob_matches(parent_pattern), [&](const std::string& match) {
      return is_same_file(match, path.parent_path());
    });
  }

  std::set<FileId> file_ids_;
  std::vector<std::string> patterns_;
};

struct ResolvedOutput {
  std::string_view option_name;
  std::string argument;
  std::filesystem::path path;
  bool is_stream;
};

std::vector<ResolvedOutput> resolve_outputs(const std::vector<PathArgument>& outputs) {
  std::vector<ResolvedOutput> resolved;
  for (const auto& [option_name, argument] : outputs) {
    const std::string path = argument == "-" ? "/dev/stdout" : argument;
    const bool is_stream = path.starts_with("/dev/std") || path.starts_with("/dev/fd/");
    std::error_code ignored;
    if (path.empty() || std::filesystem::is_other(path, ignored)) continue;
    if (is_stream && !get_file_id(path)) continue;
    const std::filesystem::path target =
        is_object_uri(path) ? std::filesystem::path(path) : resolve_output_path(path);
    if (target.empty()) continue;
    resolved.push_back({is_stream ? "standard output" : option_name,
                        is_stream ? target.string() : argument, target, is_stream});
  }
  return resolved;
}

void validate_distinct_outputs(const ResolvedOutput& first, const ResolvedOutput& second) {
  if (first.is_stream && second.is_stream) return;
  if (first.path == second.path || is_same_file(first.path, second.path)) {
    throw InputError(fmt::format("{} and {} have the same path: '{}'", first.option_name,
                                 second.option_name, second.argument));
  }
  if (is_inside_directory(first.path, second.path) ||
      is_inside_directory(second.path, first.path)) {
    throw InputError(fmt::format("{} '{}' and {} '{}' overlap: one is inside the other",
                                 first.option_name, first.argument, second.option_name,
                                 second.argument));
  }
}

}  // namespace

bool is_same_file(const std::string& first_path, const std::string& second_path) {
  const std::optional<FileId> id = get_file_id(first_path);
  return id && id == get_file_id(second_path);
}

void validate_output_paths(const std::vector<PathArgument>& inputs,
                           const std::vector<PathArgument>& outputs,
                           const std::string& checkpoint_directory) {
  std::vector<ResolvedOutput> resolved = resolve_outputs(outputs);
  if (!checkpoint_directory.empty()) {
    // The directory is not replaced and may hold other files, so only these names are at risk.
    const std::filesystem::path directory = resolve_output_path(checkpoint_directory);
    for (const char* name : {"hubwire-checkpoint.json", "hubwire-checkpoint-1-0.part"}) {
      resolved.push_back({"--checkpoint", checkpoint_directory, directory / name, false});
    }
  }
  for (std::size_t second = 0; second < resolved.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      validate_distinct_outputs(resolved[first], resolved[second]);
    }
  }
  if (resolved.empty()) return;
  for (const PathArgument& input : inputs) {
    if (input.path.empty()) continue;
    const InputFootprint footprint(input.path);
    for (const ResolvedOutput& output : resolved) {
      const bool is_object = is_object_uri(output.argument);
      if (footprint.contains_file(output.path) || footprint.overlaps_directory(output.path)) {
        throw InputError(fmt::format("{} '{}' would overwrite the input {} '{}'",
                                     output.option_name, output.argument, input.option_name,
                                     input.path));
      }
      if (is_object ? includes_object(input.path, output.argument)
                    : footprint.would_include(output.path)) {
        throw InputError(
            fmt::format("{} '{}' would become part of the input {} '{}'; write it elsewhere",
                        output.option_name, output.argument, input.option_name, input.path));
      }
    }
  }
}

}  // namespace hubwire
