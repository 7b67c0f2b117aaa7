// The file format of prepared graphs: named, checksummed sections that can be memory-mapped.
// docs/prepared-graphs.md specifies it.

#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/output_file.hpp"
#include "platform/error.hpp"
#include "platform/string_table.hpp"
#include "platform/thread_pool.hpp"

namespace hubwire {

/// Increment it when an older release could misread a new file, and keep reading the old versions.
inline constexpr std::uint64_t kMaxStoredVersion = 2;

struct SectionEntry {
  /// Padded with zeros.
  std::array<char, 40> name;
  std::uint64_t offset;
  std::uint64_t byte_count;
  std::uint64_t checksum;
};

class SectionWriter {
 public:
  /// `version` is the oldest format version that has all the sections that will be written.
  SectionWriter(OutputFile& file, ThreadPool& pool, std::uint64_t version = 1);

  void write_bytes(const std::string& name, std::span<const std::byte> bytes);

  /// Takes an Array, a vector or a string.
  template <class Items>
  void write_array(const std::string& name, const Items& items) {
    write_bytes(name, std::as_bytes(std::span(items.data(), items.size())));
  }
  void write_array(const std::string& name, const StringTable& strings) {
    write_array(name + "/ends", strings.ends);
    write_array(name + "/bytes", strings.bytes);
  }
  template <class T>
  void write_value(const std::string& name, const T& value) {
    write_array(name, std::span(&value, 1));
  }

  /// Returns the checksum of the section directory, which covers the checksums of all sections.
  std::uint64_t finish();

 private:
  void write(std::span<const std::byte> bytes);

  OutputFile& file_;
  ThreadPool& pool_;
  std::uint64_t byte_count_ = 0;
  std::vector<SectionEntry> directory_;
};

/// A privately mapped section file. Any corruption is an InputError. Checksums are verified on
/// request, so that a run reads only the sections that it uses.
class SectionFile {
 public:
  explicit SectionFile(std::string path);

  std::uint64_t get_directory_checksum() const { return directory_checksum_; }
  bool has_prefix(const std::string& prefix) const;
  std::vector<std::string> list_sections() const;
  /// Verifies the sections whose names start with `prefix`.
  void verify_checksums(const std::string& prefix, ThreadPool& pool) const;
  /// Throws InputError, naming `subject` as corrupt, unless `is_valid`.
  void require(bool is_valid, std::string_view subject) const;

  template <class T>
  Array<T> map_array(const std::string& name) const {
    const std::span<std::byte> bytes = find_section(name);
    require(bytes.size() % sizeof(T) == 0, name);
    return {{reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)}, mapping_};
  }
  template <class T>
  T read_value(const std::string& name) const {
    const Array<T> items = map_array<T>(name);
    require(items.size() == 1, name);
    return items[0];
  }
  std::string read_text(const std::string& name) const;
  StringTable map_strings(const std::string& name, ThreadPool& pool) const;

 private:
  void map();
  void read_directory();
  std::span<std::byte> find_section(const std::string& name) const;

  std::string path_;
  std::shared_ptr<void> mapping_;
  std::span<std::byte> bytes_;
  std::map<std::string, SectionEntry> directory_;
  std::uint64_t directory_checksum_ = 0;
};

/// Whether the file at `path` starts with a section file's magic number, or is truncated inside it.
bool has_magic_prefix(const std::string& path);

}  // namespace hubwire
