#pragma once

#include <filesystem>
#include <string>

namespace hubwire {

/// Excludes other jobs from a checkpoint directory, on any host.
///
/// NFS and Lustre share a lock between hosts only if it is on a regular file that is open for
/// writing, and some mounts not even then. So the lock file also holds its owner's token: if a
/// second job acquires the lock too, the first detects that and stops before its next write.
class DirectoryLock {
 public:
  /// Throws InputError if another job has the lock.
  explicit DirectoryLock(const std::filesystem::path& directory);
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

  /// Throws RunError if the lock file no longer holds this job's token.
  void validate() const;

 private:
  std::string read_token() const;

  std::filesystem::path path_;
  std::string token_;
  int descriptor_ = -1;
};

}  // namespace hubwire
