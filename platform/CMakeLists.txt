pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)
hubwire_layer(platform PUBLIC fmt::fmt absl::function_ref Threads::Threads PRIVATE PkgConfig::hwloc)
