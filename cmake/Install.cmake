# Installs the command, and the layers and their headers as the CMake package hubwire.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hubwire)
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/hubwire)
get_property(layers GLOBAL PROPERTY HUBWIRE_LAYERS)

add_library(hubwire_library INTERFACE)
add_library(hubwire::hubwire ALIAS hubwire_library)
set_target_properties(hubwire_library PROPERTIES EXPORT_NAME hubwire)
target_link_libraries(hubwire_library INTERFACE ${layers})
target_link_options(hubwire_library INTERFACE
                    $<INSTALL_INTERFACE:-Wl,-rpath,$<INSTALL_PREFIX>/${HUBWIRE_ARROW_INSTALL_DIR}>)

# The layers are static, so a user's program must find all that they link to. The package names
# are read off the imported targets, which keeps each dependency stated once, in its layer.
set(find_commands "find_dependency(PkgConfig)")
foreach(layer IN LISTS layers)
  get_target_property(libraries ${layer} LINK_LIBRARIES)
  foreach(library IN LISTS libraries)
    if(library MATCHES "^PkgConfig::(.+)")
      set(module ${${CMAKE_MATCH_1}_MODULE_NAME})
      list(APPEND find_commands
           "pkg_check_modules(${CMAKE_MATCH_1} REQUIRED QUIET IMPORTED_TARGET ${module})")
    elseif(library MATCHES "^([A-Za-z0-9_]+)::")
      list(APPEND find_commands "find_dependency(${CMAKE_MATCH_1})")
    endif()
  endforeach()
  get_target_property(source_dir ${layer} SOURCE_DIR)
  install(DIRECTORY ${source_dir} DESTINATION ${header_dir} COMPONENT development
          FILES_MATCHING PATTERN *.hpp)
endforeach()
list(REMOVE_DUPLICATES find_commands)
list(JOIN find_commands "\n" find_commands)

configure_file(cmake/hubwire-config.cmake.in package/hubwire-config.cmake @ONLY)
write_basic_package_version_file(package/hubwire-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)

install(TARGETS hubwire COMPONENT runtime)
install(TARGETS hubwire_library ${layers} EXPORT hubwire-targets
        ARCHIVE COMPONENT development INCLUDES DESTINATION ${header_dir})
install(EXPORT hubwire-targets NAMESPACE hubwire:: DESTINATION ${package_dir} COMPONENT development)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir} COMPONENT development)
