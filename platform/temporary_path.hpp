#pragma once

#include <absl/functional/function_ref.h>

#include <string>

namespace hubwire {

/// Owns a file or directory tree that must not outlive the process. It is removed by the
/// destructor, or by remove_temporary_paths() when the process exits without unwinding.
class TemporaryPath {
 public:
  TemporaryPath() = default;
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  /// Empty if no path is owned.
  const std::string& get_path() const { return path_; }

  /// Calls `operation` to create, rename or release the path, atomically with respect to
  /// remove_temporary_paths(). It returns the path that is owned afterwards, or "".
  void update_path(absl::FunctionRef<std::string()> operation);

 private:
  std::string path_;
};

/// Removes every TemporaryPath and blocks all later updates, so the caller must exit next. Safe
/// from any thread, but not from a signal handler.
void remove_temporary_paths();

}  // namespace hubwire
