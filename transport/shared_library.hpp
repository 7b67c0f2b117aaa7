#pragma once

#include <dlfcn.h>

#include <string>

#include "platform/error.hpp"

namespace hubwire {

/// A library that is loaded on first use and never unloaded.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name, int visibility = RTLD_LOCAL)
      : handle_(dlopen(name, RTLD_LAZY | visibility)) {
    if (handle_ == nullptr) throw RunError(std::string("cannot load ") + dlerror());
  }

  template <class Function>
  void load_symbol(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    if (function == nullptr) throw RunError(dlerror());
  }

 private:
  void* handle_;
};

}  // namespace hubwire
