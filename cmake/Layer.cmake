# Makes the calling directory's sources the static library hubwire_<name>. Further arguments go to
# target_link_libraries. A layer links only to layers below it, so a call upwards does not link.
function(hubwire_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(hubwire_${name} STATIC ${sources})
  target_include_directories(hubwire_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_compile_features(hubwire_${name} PUBLIC cxx_std_20)
  target_link_libraries(hubwire_${name} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY HUBWIRE_LAYERS hubwire_${name})
endfunction()
