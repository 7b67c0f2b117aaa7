"""Turns a wheel built with the conda-forge toolchain into a manylinux_2_28 wheel.

auditwheel bundles the libraries that are linked. This adds what it cannot: the libraries that are
loaded on demand, a native command in the environment's bin/, and the libraries' licences.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

#: auditwheel's directory for bundled libraries, beside the package.
LIBRARY_DIRECTORY = "hubwire.libs"
#: Each library's name in the toolchain, and the name that hubwire passes to dlopen(). libfabric is
#: renamed so that the site's libfabric.so.1 is tried first, and libatomic because auditwheel leaves
#: it to the system although minimal images lack it.
EXTRA_LIBRARIES = {
    "libarchive.so.13": "libarchive.so.13",
    "libfabric.so.1": "libhubwire_fabric.so",
    "libatomic.so.1": "libhubwire_atomic.so",
}
#: conda packages whose code is compiled into hubwire's own binaries.
STATIC_PACKAGES = {"asio", "cli11", "expat", "libabseil-static", "nlohmann_json", "xxhash"}


def run_module(*arguments: str | Path, environment: dict[str, str] | None = None) -> None:
    command = [sys.executable, "-m", *arguments]
    subprocess.run(command, check=True, stdout=sys.stderr, env=environment)


def run_patchelf(binary: Path, *arguments: str) -> str:
    return subprocess.check_output(["patchelf", *arguments, binary], text=True).strip()


def set_run_path(binary: Path, directories: list[str]) -> None:
    run_patchelf(binary, "--set-rpath", ":".join(directories))


def get_relative_run_path(binary: Path) -> list[str]:
    """The run path without the toolchain's directory, which the compiler appends."""
    directories = run_patchelf(binary, "--print-rpath").split(":")
    return [directory for directory in directories if directory.startswith("$ORIGIN")]


def get_only_entry(directory: Path, pattern: str) -> Path:
    (entry,) = directory.glob(pattern)
    return entry


def unpack_wheel(wheel: Path, directory: Path) -> Path:
    run_module("wheel", "unpack", wheel, "--dest", directory)
    return get_only_entry(directory, "hubwire-*")


def pack_wheel(tree: Path, directory: Path) -> Path:
    directory.mkdir()
    run_module("wheel", "pack", tree, "--dest-dir", directory)
    return get_only_entry(directory, "*.whl")


def add_extra_libraries(tree: Path, toolchain: Path) -> None:
    (tree / LIBRARY_DIRECTORY).mkdir()
    for name, bundled_name in EXTRA_LIBRARIES.items():
        library = tree / LIBRARY_DIRECTORY / bundled_name
        shutil.copy(toolchain / "lib" / name, library)
        run_patchelf(library, "--set-soname", bundled_name)
        set_run_path(library, ["$ORIGIN"])
        for dependency in EXTRA_LIBRARIES.keys() & run_patchelf(library, "--print-needed").split():
            run_patchelf(library, "--replace-needed", dependency, EXTRA_LIBRARIES[dependency])


def run_auditwheel(wheel: Path, toolchain: Path, directory: Path) -> Path:
    """Fails if a binary needs a symbol version that manylinux_2_28 lacks."""
    options = ["--plat", "manylinux_2_28_x86_64", "--only-plat"]
    options += ["--zip-compression-level", "0", "--wheel-dir", str(directory)]
    environment = os.environ | {"AUDITWHEEL_LD_LIBRARY_PATH": str(toolchain / "lib")}
    run_module("auditwheel", "repair", *options, wheel, environment=environment)
    return get_only_entry(directory, "*.whl")


def add_command(tree: Path, arrow_directories: list[str]) -> None:
    """Copies the repaired command to bin/, where auditwheel would put a slower Python wrapper."""
    command = tree / f"{tree.name}.data" / "scripts" / "hubwire"
    command.parent.mkdir(parents=True)
    shutil.copy(tree / "hubwire" / "hubwire", command)
    suffix = "hubwire/arrow"
    sites = [path.removesuffix(suffix) for path in arrow_directories if path.endswith(suffix)]
    set_run_path(command, [site + name for site in sites for name in (LIBRARY_DIRECTORY, suffix)])


def add_licenses(tree: Path, toolchain: Path) -> None:
    """Copies the licences of the conda packages whose code is in the wheel."""
    # auditwheel inserts a hash into each file name.
    names = {re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in tree.glob("*.libs/*")}
    bundled_files = {f"lib/{name}" for name in names | EXTRA_LIBRARIES.keys()}
    licenses = get_only_entry(tree, "*.dist-info") / "licenses"
    for record in (toolchain / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        if package["name"] in STATIC_PACKAGES or bundled_files.intersection(package["files"]):
            destination = licenses / record.stem
            destination.mkdir(parents=True)
            (destination / "PACKAGE").write_text(f"{package['url']}\n{package['license']}\n")
            metadata = Path(package["extracted_package_dir"], "info")
            if not metadata.is_dir():
                sys.exit(f"{metadata} is no longer cached: delete {toolchain} and build again")
            # libgcc only names its licence.
            if (metadata / "licenses").is_dir():
                shutil.copytree(metadata / "licenses", destination, dirs_exist_ok=True)


def repair_wheel(wheel: Path, toolchain: Path, scratch_directory: Path) -> Path:
    tree = unpack_wheel(wheel, scratch_directory / "built")
    package = tree / "hubwire"
    # cmake/Arrow.cmake lists where the package may be, relative to bin/.
    arrow_directories = get_relative_run_path(package / "hubwire")
    shutil.rmtree(tree / f"{tree.name}.data")
    for binary in (package / "hubwire", get_only_entry(package, "_core.*.so")):
        set_run_path(binary, ["$ORIGIN/arrow", f"$ORIGIN/../{LIBRARY_DIRECTORY}"])
    set_run_path(package / "arrow" / "libhubwire_arrow.so", ["$ORIGIN"])
    add_extra_libraries(tree, toolchain)

    wheel = pack_wheel(tree, scratch_directory / "extended")
    wheel = run_auditwheel(wheel, toolchain, scratch_directory / "audited")
    tree = unpack_wheel(wheel, scratch_directory / "repaired")
    add_command(tree, arrow_directories)
    add_licenses(tree, toolchain)
    return pack_wheel(tree, scratch_directory / "complete")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("toolchain", type=Path, help="the conda environment that built the wheel")
    parser.add_argument("output_directory", type=Path)
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch_directory:
        wheel = repair_wheel(arguments.wheel, arguments.toolchain, Path(scratch_directory))
        print(shutil.copy(wheel, arguments.output_directory.resolve()))


if __name__ == "__main__":
    main()
