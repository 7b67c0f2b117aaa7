#pragma once

#include <absl/functional/function_ref.h>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "io/output_file.hpp"
#include "platform/temporary_path.hpp"
#include "transport/communicator.hpp"

namespace hubwire {

/// Throws InputError if `directory` cannot be written, or if it has an entry that is not part of an
/// earlier output of the format `format_name`. `is_format_entry` gets each entry's relative path,
/// with a final '/' for a subdirectory.
void validate_directory_destination(const std::string& directory, std::string_view format_name,
                                    absl::FunctionRef<bool(const std::string&)> is_format_entry);

/// Whether `name` is "part-", five or more digits, and `extension`.
bool is_part_file_name(std::string_view name, std::string_view extension);

/// A directory to which every rank adds files, and which commit() creates or replaces atomically.
/// The constructor and commit() are collective.
///
/// Files are anonymous until commit(), so even SIGKILL leaves nothing. Without O_TMPFILE they are
/// written inside one hidden directory, which any surviving rank removes.
class StagedDirectory {
 public:
  StagedDirectory(std::string directory, Communicator& comm,
                  std::vector<std::string> subdirectories = {});

  /// The file stays valid until commit(), which commits it.
  OutputFile& create_file(const std::string& relative_path);
  void commit();

 private:
  void create_staging_directory();
  /// Returns the path that now holds the replaced directory, or "".
  std::string rename_to_destination() const;
  [[noreturn]] void throw_write_error() const;

  Communicator& comm_;
  std::string display_name_;
  std::string destination_;
  std::vector<std::string> subdirectories_;
  std::string staging_path_;
  bool has_anonymous_files_;
  TemporaryPath staging_directory_;
  std::deque<OutputFile> files_;
  /// Parallel to `files_`.
  std::vector<std::string> file_paths_;
};

}  // namespace hubwire
