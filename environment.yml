# Everything that the build and the C++ tests need, without root. See docs/building.md.
name: hubwire
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - pkg-config
  - asio
  - bzip2
  - cli11
  - expat
  - fmt
  - isa-l
  - libabseil
  - libarchive
  - libfabric 1.22
  - libhwloc
  - liblzma-devel
  - libxml2-devel  # hwloc.pc asks for it.
  - nlohmann_json
  - xxhash
  - zlib
  - zstd
  - benchmark
  - gmock
  - gtest
  - pip
  - pip:
      - --requirement packages/arrow.txt
