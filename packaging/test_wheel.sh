#!/usr/bin/env bash
# Installs a wheel in a minimal root file system, and runs packaging/tests there.
# usage: test_wheel.sh WHEEL
set -euo pipefail
wheel=$(realpath "${1:?usage: test_wheel.sh WHEEL}")
cd "$(dirname "$0")/.."
# shellcheck source=packaging/conda.sh
source packaging/conda.sh

python_version=$(sed -E 's/.*-cp3([0-9]+)-cp3.*/3.\1/' <<<"$wheel")
python_prefix=$work_directory/test-python-$python_version
system_prefix=$work_directory/test-system
root=$work_directory/test-root
downloads=$work_directory/test-downloads
# An older pyarrow than the bundled Arrow, since the user's may be of any version.
requirements=("$wheel" pytest pytest-timeout "$(sed -n 's/^pyarrow==/pyarrow</p' packages/arrow.txt)")

# The root file system has Python, and the oldest glibc and libstdc++ that the wheel supports.
create_root() {
  create_environment bubblewrap bubblewrap
  create_environment "test-python-$python_version" "python=$python_version" pip
  create_environment test-system sysroot_linux-64=2.28 libgcc-ng=8.5 libstdcxx-ng=8.5 zlib
  local sysroot=$system_prefix/x86_64-conda-linux-gnu/sysroot
  rm -rf "$root"
  mkdir -p "$root"/{lib64,usr/lib64}
  ln -s lib64 "$root/lib"
  cp --archive "$sysroot"/lib64/*.so* "$root/lib64"
  cp --archive "$sysroot/usr/lib64/gconv" "$root/usr/lib64"
  cp "$system_prefix"/lib/{libgcc_s.so.1,libstdc++.so.6,libz.so.1} "$root/lib64"
}

# Its network has only a loopback interface.
run_in_root() {
  "$work_directory/bubblewrap/bin/bwrap" --unshare-net --unshare-pid --die-with-parent \
    --bind "$root" / --dev /dev --proc /proc --ro-bind /sys /sys --tmpfs /tmp \
    --ro-bind "$python_prefix" /python --ro-bind "$downloads" /downloads \
    --ro-bind packaging/tests /tests --chdir /tmp \
    --clearenv --setenv PATH /venv/bin --setenv HOME /tmp "$@"
}

create_root
rm -rf "$downloads"
"$python_prefix/bin/python" -m pip download --quiet --only-binary :all: --dest "$downloads" \
  --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 "${requirements[@]}"
run_in_root /python/bin/python -m venv --without-pip /venv
run_in_root /python/bin/python -m pip --python /venv/bin/python install --quiet --no-compile \
  --root-user-action ignore --no-index --find-links /downloads hubwire "${requirements[@]:1}"
run_in_root /python/bin/python -m pip install --quiet --no-compile --root-user-action ignore \
  --no-index --find-links /downloads --no-deps --target /target hubwire
run_in_root pytest --quiet -p no:cacheprovider --timeout 300 /tests
