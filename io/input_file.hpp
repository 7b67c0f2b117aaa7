#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/table/arrow_module.hpp"

namespace hubwire {

/// A file or s3:// object open for reading; "-" is standard input. Every failure is an InputError.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// What messages call it.
  const std::string& name() const { return name_; }
  /// It has a size and can be opened again, unlike a pipe.
  bool is_seekable() const { return is_seekable_; }
  std::uint64_t size() const { return size_; }

  /// Fills `buffer` from where the last read stopped, or less of it at the end of the file.
  std::size_t read(std::span<char> buffer);
  /// Fills all of `buffer` from a seekable file.
  void read_at(std::uint64_t offset, std::span<char> buffer) const;

 private:
  std::string name_;
  int descriptor_ = -1;
  std::unique_ptr<ObjectReader> object_;
  /// Of the next read() from `object_`.
  std::uint64_t object_offset_ = 0;
  bool is_seekable_ = false;
  std::uint64_t size_ = 0;
};

/// Whether an InputFile of `path` would be seekable. Does not open it, which could block on a pipe.
bool is_seekable_path(const std::string& path);

/// What messages call the input at `path`.
std::string get_input_name(const std::string& path);

/// The last extension of `path`, with its dot and in lower case.
std::string get_extension(const std::string& path);

/// The files that `path` denotes, sorted: itself, a directory's files or a glob's matches.
/// A directory's hidden files and markers such as _SUCCESS are excluded.
std::vector<std::string> list_part_files(const std::string& path);

}  // namespace hubwire
