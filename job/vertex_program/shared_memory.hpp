#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "platform/array.hpp"

namespace hubwire {

/// A file in memory that a rank and its runners both map. It has no name, so it cannot leak
/// when they are killed.
class SharedFile {
 public:
  SharedFile();
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  ~SharedFile();

  int descriptor() const { return descriptor_; }
  /// False in a forked child, which must not free its parent's pages.
  bool is_created_by_this_process() const;

  /// Adds `bytes` of zeros, which take no memory until they are touched. Returns their offset.
  std::uint64_t extend(std::size_t bytes);

 private:
  int descriptor_;
  pid_t creator_pid_;
  std::uint64_t size_ = 0;
};

/// Named arrays in a SharedFile, which must outlive them. Their memory is freed on destruction.
class SharedArrayRegistry {
 public:
  struct Region {
    std::uint64_t offset = 0;
    Array<std::byte> bytes;
  };

  explicit SharedArrayRegistry(SharedFile& file) : file_(&file) {}

  /// A new array of zeros.
  template <class T>
  std::span<T> add(const std::string& name, std::size_t count) {
    return {reinterpret_cast<T*>(add_bytes(name, count * sizeof(T))), count};
  }

  template <class T>
  void add_copy(const std::string& name, std::span<const T> items) {
    std::ranges::copy(items, add<T>(name, items.size()).begin());
  }

  const std::map<std::string, Region>& get_regions() const { return regions_; }

 private:
  std::byte* add_bytes(const std::string& name, std::size_t bytes);

  SharedFile* file_;
  std::map<std::string, Region> regions_;
};

}  // namespace hubwire
