find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
# nanobind would add a flag that GCC takes and clang-tidy does not.
set(NB_HAS_MTLS_GNU2 OFF)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_link_libraries(_core PRIVATE hubwire_job)
target_link_options(_core PRIVATE -Wl,--exclude-libs,ALL)
target_compile_definitions(_core PRIVATE HUBWIRE_VERSION="${PROJECT_VERSION}")
add_dependencies(_core hubwire)

# The type stub of Graph's algorithm methods, from the engine's AlgorithmSpecs.
set(package ${CMAKE_CURRENT_BINARY_DIR}/hubwire)
file(MAKE_DIRECTORY ${package})
set(stub_generator ${CMAKE_CURRENT_SOURCE_DIR}/hubwire/_signatures.py)
add_custom_command(OUTPUT ${package}/_algorithms.pyi DEPENDS hubwire ${stub_generator}
                   COMMAND Python::Interpreter -I ${stub_generator} $<TARGET_FILE:hubwire>
                           ${package}/_algorithms.pyi)
add_custom_target(python_stub DEPENDS ${package}/_algorithms.pyi)
add_dependencies(_core python_stub)

if(SKBUILD)
  install(FILES ${package}/_algorithms.pyi DESTINATION hubwire COMPONENT python)
  install(TARGETS _core hubwire DESTINATION hubwire COMPONENT python)
  # The command itself, since a Python wrapper would take longer to start than a small job to run.
  install(TARGETS hubwire DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
else()
  # Completes a package that PYTHONPATH=build/python imports, with links to the sources.
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS hubwire/*)
  list(FILTER modules EXCLUDE REGEX /__pycache__$)
  foreach(target IN LISTS modules ITEMS ${PROJECT_BINARY_DIR}/hubwire)
    cmake_path(GET target FILENAME name)
    file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
  endforeach()
  # NetworkX finds its backends in installed metadata, which pyproject.toml describes for pip.
  set(metadata ${CMAKE_CURRENT_BINARY_DIR}/hubwire.dist-info)
  file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: hubwire\nVersion: ${PROJECT_VERSION}\n")
  file(WRITE ${metadata}/entry_points.txt "[networkx.backends]\nhubwire = hubwire._networkx\n"
       "[networkx.backend_info]\nhubwire = hubwire_networkx_info:get_info\n")
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/hubwire_networkx_info
       ${CMAKE_CURRENT_BINARY_DIR}/hubwire_networkx_info SYMBOLIC)
endif()
