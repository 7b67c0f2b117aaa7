#include "platform/temporary_path.hpp"

#include <filesystem>
#include <mutex>
#include <set>

namespace hubwire {
namespace {

struct TemporaryPathRegistry {
  std::mutex mutex;
  std::set<std::string> paths;
};

TemporaryPathRegistry& get_temporary_path_registry() {
  // Never destroyed: another thread may use it while static destructors run.
  static auto* const registry = new TemporaryPathRegistry;
  return *registry;
}

}  // namespace

TemporaryPath::~TemporaryPath() {
  if (path_.empty()) return;
  update_path([&] {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
    return std::string();
  });
}

void TemporaryPath::update_path(absl::FunctionRef<std::string()> operation) {
  TemporaryPathRegistry& registry = get_temporary_path_registry();
  const std::scoped_lock lock(registry.mutex);
  std::string new_path = operation();
  registry.paths.erase(path_);
  path_ = std::move(new_path);
  if (!path_.empty()) registry.paths.insert(path_);
}

void remove_temporary_paths() {
  TemporaryPathRegistry& registry = get_temporary_path_registry();
  registry.mutex.lock();
  std::error_code ignored;
  for (const std::string& path : registry.paths) std::filesystem::remove_all(path, ignored);
}

}  // namespace hubwire
