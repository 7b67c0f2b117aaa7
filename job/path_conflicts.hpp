#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hubwire {

/// A path and the option that gave it. An empty path is ignored; "-" is a standard stream.
struct PathArgument {
  std::string_view option_name;
  std::string path;
};

/// Throws InputError if an output would overwrite an input or another output, or would be read as
/// part of an input by the next run. Files are compared by device and inode, after expanding
/// directories, globs and symbolic links. Call it on rank 0, which has the standard streams.
void validate_output_paths(const std::vector<PathArgument>& inputs,
                           const std::vector<PathArgument>& outputs,
                           const std::string& checkpoint_directory = "");

/// Whether both paths exist and have the same device and inode.
bool is_same_file(const std::string& first_path, const std::string& second_path);

}  // namespace hubwire
