# shellcheck shell=bash
source scripts/lib/apt.sh
source scripts/lib/kokkos.sh

# For builds that only check: with several files to a unit, the headers are read far less often.
# shellcheck disable=SC2034
in_batches=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=6)

# The operators need nothing but Kokkos.
# shellcheck disable=SC2034
without_extras=(-G Ninja --no-warn-unused-cli "-DCMAKE_DISABLE_FIND_PACKAGE_"{HDF5,KokkosKernels}"=ON")

# The presets openmp and mpi have the same kernels, which are then compiled once.
use_compiler_cache() {
  install_packages ccache
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache
}
export CCACHE_DIR=${CCACHE_DIR:-$STREW_CACHE/ccache} CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

# Prints the folder of the Kokkos that build/openmp uses.
host_kokkos() {
  STREW_TARGET=strew_core scripts/setup openmp
  sed -n 's/^Kokkos_DIR:PATH=//p' build/openmp/CMakeCache.txt
}

# code_block PAGE LANGUAGE: prints the page's first block of code in that language.
code_block() { awk -v fence="\`\`\`$2" '$0 == "```" && on { exit } on; $0 == fence { on = 1 }' "$1"; }

# Runs a build of the README's example.
expect_example_output() {
  local output
  output=$(OMP_PROC_BIND=false "$1")
  [[ $output == "$(code_block README.md text)" ]] || die "$1 printed '$output', which the README does not show"
}

# Runs a command once for each line of standard input, on all cores.
for_each_line() { xargs -r -d '\n' -n 1 -P "$(nproc)" "$@"; }

# Puts Python with NumPy, h5py, ruff and mypy on the PATH.
use_python_tools() {
  local tools=$STREW_CACHE/python
  install_packages python3-venv
  [[ -x $tools/bin/pip ]] || /usr/bin/python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check -r .ci/requirements.txt
  export PATH=$tools/bin:$PATH PYTHONDONTWRITEBYTECODE=1
}

# Ends a leg, without failing, if something that it needs is unavailable.
skip() { echo "$(basename "$0" .sh): SKIPPED, because $*"; exit 0; }

# unpacked_packages NAME SUITE PACKAGE...: prints the folder that another suite's packages are
# unpacked in. Nothing is installed.
unpacked_packages() {
  local folder=$STREW_CACHE/packages-$1 package
  if [[ ! -d $folder/root ]]; then
    rm -rf "$folder"
    { open_private_apt "$folder" deb "$2" && private_apt "$folder" download "${@:3}"; } >&2 || return
    for package in "$folder"/*.deb; do dpkg -x "$package" "$folder/partial" || return; done
    mv "$folder/partial" "$folder/root"
  fi
  echo "$folder/root"
}

debian_kokkos() { unpacked_packages kokkos unstable libkokkos-dev '?name(^libkokkos[0-9.]+$)'; }

# compile_for_gpu BACKEND FOLDER KOKKOS_HEADERS: leaves each file's device code in the folder.
compile_for_gpu() {
  cmake -S .ci/gpu -B "$2" -G Ninja -DSTREW_BACKEND="$1" -DKOKKOS_HEADERS="$3"
  cmake --build "$2" --parallel "$(nproc)"
}
