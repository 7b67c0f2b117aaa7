find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(hubwire ${sources})
set_target_properties(hubwire PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(hubwire PRIVATE HUBWIRE_VERSION="${PROJECT_VERSION}")
# Parsing arguments takes no time to run, and a long time to optimise.
target_compile_options(hubwire PRIVATE -O0)
target_link_libraries(hubwire PRIVATE hubwire_job CLI11::CLI11)
hubwire_use_jemalloc(hubwire)
if(NOT SKBUILD)
  # CMake would end a separate build run path with an empty entry, which is the working directory.
  set_target_properties(hubwire PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                                           INSTALL_RPATH "$ORIGIN/arrow;${CMAKE_INSTALL_RPATH}")
endif()
