# libfabric and PMIx are loaded when a run needs them, so only their headers are used here.
pkg_check_modules(libfabric REQUIRED libfabric)
pkg_check_modules(pmix pmix)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)

hubwire_layer(transport PUBLIC hubwire_platform PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(hubwire_transport SYSTEM PRIVATE ${libfabric_INCLUDE_DIRS}
                                                            ${pmix_INCLUDE_DIRS} ${ASIO_INCLUDE_DIR})
# Asio's queue is guarded by a mutex; the thread sanitizer does not support its extra fences.
target_compile_definitions(hubwire_transport PRIVATE HUBWIRE_VERSION="${PROJECT_VERSION}"
                                                     ASIO_DISABLE_FENCED_BLOCK)
