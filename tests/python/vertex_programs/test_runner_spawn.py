"""Runners inherit their file descriptors with every supported C library."""

import os
import subprocess
import sys
from pathlib import Path

import hubwire as hw

# Before glibc 2.29, this action with equal descriptors is dup2(fd, fd), which keeps FD_CLOEXEC.
GLIBC_2_28_SHIM = """
#include <dlfcn.h>
extern "C" int posix_spawn_file_actions_adddup2(void* actions, int from, int to) {
  using Function = int (*)(void*, int, int);
  const auto next = reinterpret_cast<Function>(dlsym(RTLD_NEXT, __func__));
  return from == to ? 0 : next(actions, from, to);
}
"""


def test_runners_start_with_glibc_2_28_spawn_semantics(tmp_path):
    shim = tmp_path / "shim.so"
    compile_command = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", shim, "-ldl"]
    subprocess.run(compile_command, input=GLIBC_2_28_SHIM, text=True, check=True)
    package_root = Path(hw.__file__).parents[1]
    process = subprocess.run(
        [sys.executable, Path(__file__).parents[3] / "examples" / "languages.py"],
        env=os.environ | {"LD_PRELOAD": str(shim), "PYTHONPATH": str(package_root)},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert "'Chen': 'es+sv+zh'" in process.stdout
