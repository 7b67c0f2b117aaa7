# A stand-in for libfabric that tests put on LD_LIBRARY_PATH.
find_library(LIBFABRIC_PATH fabric HINTS ${libfabric_LIBRARY_DIRS} REQUIRED)
add_library(fabric_shim MODULE fabric_shim.cpp)
target_include_directories(fabric_shim SYSTEM PRIVATE ${libfabric_INCLUDE_DIRS})
target_compile_features(fabric_shim PRIVATE cxx_std_20)
target_compile_definitions(fabric_shim PRIVATE LIBFABRIC_PATH="${LIBFABRIC_PATH}")
target_link_libraries(fabric_shim PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(fabric_shim PROPERTIES OUTPUT_NAME fabric SUFFIX .so.1 CXX_VISIBILITY_PRESET
                                                                             default)
