find_package(GTest REQUIRED)

# What the thread sanitizer builds and runs.
set(threaded_layers platform transport graph partition core algorithms job)
add_custom_target(threaded_tests)

# Random graphs, and jobs that load them.
file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${sources})
target_link_libraries(test_support PUBLIC hubwire_job GTest::gtest)
target_compile_options(test_support PRIVATE -O0)

# tests/<layer>/*.cpp become one program that links that layer.
foreach(layer platform transport io graph partition core algorithms job)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_test ${sources})
    target_link_libraries(${layer}_test PRIVATE hubwire_${layer} GTest::gtest_main GTest::gmock)
    if(layer MATCHES "graph|core|algorithms|job")
      target_link_libraries(${layer}_test PRIVATE test_support)
    endif()
    # Tests spend their time in the libraries; optimising them would only slow the build.
    target_compile_options(${layer}_test PRIVATE -O0)
    target_compile_definitions(${layer}_test
                               PRIVATE HUBWIRE_SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
    add_test(NAME ${layer} COMMAND ${layer}_test)
    if(layer IN_LIST threaded_layers)
      add_dependencies(threaded_tests ${layer}_test)
      set_tests_properties(${layer} PROPERTIES LABELS threaded)
    endif()
  endif()
endforeach()

add_subdirectory(fabric_shim)
