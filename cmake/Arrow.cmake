# Locates Apache Arrow C++ in a pyarrow wheel, and sets the run paths by which programs find the
# module that links to it (arrow_module/).
include(GNUInstallDirs)

set(HUBWIRE_PYARROW_DIR "" CACHE PATH "A pyarrow package directory, with include/ and libarrow.so.N")

set(HUBWIRE_ARROW_BUILD_DIR ${PROJECT_BINARY_DIR}/arrow)
list(APPEND CMAKE_BUILD_RPATH ${HUBWIRE_ARROW_BUILD_DIR})
if(SKBUILD)
  # The wheel has the command both in the package and in the environment's bin/.
  set(HUBWIRE_ARROW_INSTALL_DIR hubwire/arrow)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  list(APPEND CMAKE_INSTALL_RPATH "$ORIGIN/arrow")
  # The last is the layout of `pip install --target`.
  foreach(site lib/${python}/site-packages lib64/${python}/site-packages lib/${python}/dist-packages .)
    list(APPEND CMAKE_INSTALL_RPATH "$ORIGIN/../${site}/hubwire/arrow")
  endforeach()
else()
  set(HUBWIRE_ARROW_INSTALL_DIR ${CMAKE_INSTALL_LIBDIR}/hubwire)
  file(RELATIVE_PATH module_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/hubwire)
  list(APPEND CMAKE_INSTALL_RPATH "$ORIGIN/${module_dir}")
endif()
if(HUBWIRE_SANITIZE)
  # Sanitizers call dlopen() from their own library, to which only the older DT_RPATH applies.
  add_link_options(LINKER:--disable-new-dtags)
endif()

# Sets `output` to the directory of a pyarrow of the major version in packages/arrow.txt, or to "",
# and `abi_version` to the suffix of its libraries. ./dev installs it in .arrow, and pip in the
# build environment of Python_EXECUTABLE.
function(hubwire_find_pyarrow output abi_version)
  file(STRINGS ${PROJECT_SOURCE_DIR}/packages/arrow.txt requirement REGEX "^pyarrow==")
  string(REGEX MATCH "[0-9]+" version ${requirement})
  string(APPEND version 00)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter)
  execute_process(COMMAND ${Python_EXECUTABLE} -c
                  "import importlib.util as u; print(*u.find_spec('pyarrow').submodule_search_locations)"
                  OUTPUT_VARIABLE python_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${output} "" PARENT_SCOPE)
  set(${abi_version} ${version} PARENT_SCOPE)
  foreach(directory ${HUBWIRE_PYARROW_DIR} ${PROJECT_SOURCE_DIR}/.arrow/pyarrow ${python_package})
    if(EXISTS ${directory}/libparquet.so.${version})
      set(${output} ${directory} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()
