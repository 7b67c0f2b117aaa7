# Links an executable to jemalloc, where that is safe. Sanitizers have their own allocator, and
# conda-forge's jemalloc replaces free but not aligned_alloc, so it crashes on the latter's blocks.
function(hubwire_use_jemalloc target)
  pkg_check_modules(jemalloc IMPORTED_TARGET jemalloc)
  if(HUBWIRE_SANITIZE OR NOT jemalloc_FOUND)
    return()
  endif()
  execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${jemalloc_LINK_LIBRARIES}
                  OUTPUT_VARIABLE symbols)
  if(symbols MATCHES " aligned_alloc\n")
    target_link_libraries(${target} PRIVATE PkgConfig::jemalloc)
  else()
    message(STATUS "Using the system's allocator, because this jemalloc lacks aligned_alloc")
  endif()
endfunction()
