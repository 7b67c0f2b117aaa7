#!/usr/bin/env bash
# Builds a manylinux_2_28 wheel in dist/, and prints its path. See docs/building.md.
# usage: build_wheel.sh [PYTHON_VERSION]
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/conda.sh
source packaging/conda.sh

python_version=$(get_python_version "$@")
toolchain=$work_directory/toolchain
python=$work_directory/python-$python_version/bin/python
build_directory=$work_directory/cmake-$python_version
unrepaired_directory=$work_directory/unrepaired

install_tools() {
  local specs
  mapfile -t specs < <(grep '^[a-z]' packages/conda-wheel.txt)
  create_environment toolchain "${specs[@]}"
  # GNU libiconv's header would hide glibc's, and it lacks encoding names such as utf8.
  rm -f "$toolchain/include/iconv.h"
  create_environment "python-$python_version" "python=$python_version" pip
  "$python" -m pip install --quiet --root-user-action ignore --requirement packages/python-wheel.txt
}

compile_wheel() {
  # C++20 needs a newer libstdc++ than manylinux_2_28 has, so each binary has a copy, with hidden
  # symbols so that it cannot clash with the one that Arrow and NumPy load.
  local linker_flags='-static-libstdc++ -Wl,--exclude-libs,ALL -pthread'
  local cmake_options=(
    "CMAKE_PREFIX_PATH=$toolchain"
    CMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF
    # auditwheel leaves Expat to the system, and minimal images lack it.
    EXPAT_USE_STATIC_LIBS=ON
  )
  rm -rf "$unrepaired_directory"
  # A new toolchain's files keep their packages' timestamps, so Ninja would not recompile.
  if [[ $toolchain/specs.txt -nt $build_directory/build.ninja ]]; then rm -rf "$build_directory"; fi
  # Without build isolation, the paths of nanobind and Arrow stay the same and builds are incremental.
  CXX=$toolchain/bin/g++ LDFLAGS=$linker_flags PKG_CONFIG_PATH='' \
    PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig:$toolchain/share/pkgconfig \
    "$python" -m pip wheel --verbose --no-deps --no-build-isolation --check-build-dependencies \
    --wheel-dir "$unrepaired_directory" --config-settings=install.strip=true \
    "--config-settings=build-dir=$build_directory" \
    "${cmake_options[@]/#/--config-settings=cmake.define.}" .
}

install_tools >&2
PATH=$toolchain/bin:$PATH
compile_wheel >&2
"$python" packaging/repair_wheel.py "$unrepaired_directory"/*.whl "$toolchain" dist
