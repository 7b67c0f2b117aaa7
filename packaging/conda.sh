# shellcheck shell=bash
# Sourced by the scripts of this directory, which run in the root of the checkout.

work_directory=$PWD/build-wheel

# create_environment NAME SPEC...: creates $work_directory/NAME, unless it has these specs already.
create_environment() {
  local prefix=$work_directory/$1 specs=("${@:2}")
  [[ -f $prefix/specs.txt && $(<"$prefix/specs.txt") == "${specs[*]}" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "The wheel's compiler and libraries come from conda-forge: install micromamba." >&2
    return 1
  fi
  rm -rf "$prefix"
  # The pin selects the builds of libxml2 and SQLite without ICU, which is large and needs a newer
  # libstdc++ than manylinux_2_28 has.
  MAMBA_PINNED_PACKAGES='icu<0' micromamba create --yes --quiet --prefix "$prefix" \
    --override-channels --channel conda-forge "${specs[@]}"
  echo "${specs[*]}" >"$prefix/specs.txt"
}

# get_python_version [VERSION]: prints VERSION, or else the version of python3.
get_python_version() {
  local version=${1:-$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')}
  if [[ ! $version =~ ^3\.[0-9]+$ ]]; then
    echo "Expected a Python version such as 3.12, not '$version'." >&2
    return 2
  fi
  echo "$version"
}
