#include "io/table/arrow_module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "platform/error.hpp"

namespace hubwire {

const ArrowModule& load_arrow_module() {
  static const ArrowModule* const module = [] {
    // The run path of the executable or extension has its directory (cmake/Arrow.cmake).
    void* library = dlopen("libhubwire_arrow.so", RTLD_LAZY | RTLD_LOCAL);
    void* entry_point = library != nullptr ? dlsym(library, "hubwire_get_arrow_module") : nullptr;
    if (entry_point == nullptr) {
      throw RunError(fmt::format(
          "Parquet, Arrow IPC and s3:// need hubwire's Arrow module (see docs/building.md): {}",
          dlerror()));
    }
    return reinterpret_cast<const ArrowModule* (*)()>(entry_point)();
  }();
  return *module;
}

}  // namespace hubwire
