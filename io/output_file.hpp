#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/output_format.hpp"
#include "io/table/arrow_module.hpp"
#include "platform/temporary_path.hpp"

namespace hubwire {

/// A file or s3:// object that is created or replaced atomically by commit(). "-" is standard
/// output. That, devices and pipes are written in place. Symbolic links are followed, and a path
/// that ends in .gz or .zst is compressed.
class OutputFile {
 public:
  /// A path that cannot be written is an InputError.
  explicit OutputFile(const std::string& path);
  /// Error messages use `display_name`.
  OutputFile(const std::string& path, std::string display_name);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  Compression get_compression() const { return compression_; }
  const std::string& get_display_name() const { return display_name_; }
  /// It is a new regular file, which get_descriptor() may write at any offset.
  bool is_staged() const { return !destination_.empty(); }
  int get_descriptor() const { return descriptor_; }
  /// Empty if the file is anonymous.
  const std::string& get_staging_path() const { return staging_file_.get_path(); }

  /// Unbuffered. This and commit() throw RunError, as on a full disk.
  void write(std::string_view bytes);
  /// Writes bytes that are already compressed with get_compression().
  void write_raw(std::string_view bytes);
  void commit();
  /// Before commit(), for a file that must survive a power failure.
  void flush_to_disk();
  /// Commits a new file under another path on the same file system.
  void commit_as(const std::string& path);

 private:
  void open_staging_file();
  void link_anonymous_file();
  std::string format_error() const;

  std::string display_name_;
  /// Where commit() puts the file; empty if it is written in place.
  std::string destination_;
  /// The file's path until then, unless it is anonymous (O_TMPFILE).
  TemporaryPath staging_file_;
  std::unique_ptr<ObjectWriter> upload_;
  Compression compression_;
  int descriptor_ = -1;
  bool is_empty_ = true;
};

/// An unused hidden path in the directory of `path`, under which to build it.
std::string make_staging_path(const std::string& path);

/// Whether the directory of `path` supports O_TMPFILE. NFS and Lustre do not.
bool supports_anonymous_files(const std::string& path);

}  // namespace hubwire
