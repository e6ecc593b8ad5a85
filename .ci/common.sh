# shellcheck shell=bash
source scripts/lib/apt.sh
source scripts/lib/kokkos.sh

# For builds that only check. These flags halve the time that the kernels take to compile.
# shellcheck disable=SC2034
unhurried='-Og -DSTREW_UNHURRIED'
# With several files to a unit, the headers are read far less often.
# shellcheck disable=SC2034
in_batches=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=6)

# The operators need nothing but Kokkos.
# shellcheck disable=SC2034
without_extras=(-G Ninja --no-warn-unused-cli "-DCMAKE_DISABLE_FIND_PACKAGE_"{HDF5,KokkosKernels}"=ON")

# Most files include none of Kokkos' headers, nor MPI's. The builds of the legs test, mpi, python and
# kokkos5 have the same options, so those files are compiled once.
use_compiler_cache() {
  install_packages ccache
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache
}
export CCACHE_DIR=${CCACHE_DIR:-$STREW_CACHE/ccache} CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

# run_ctest FOLDER [CTEST_OPTION...]: with the tests in Python.
run_ctest() {
  use_python_tools
  ctest --test-dir "$1" --output-on-failure --no-tests=error --parallel 2 "${@:2}"
}

# Prints the folder of the Kokkos that build/openmp uses.
host_kokkos() {
  STREW_TARGET=strew_core scripts/setup openmp
  sed -n 's/^Kokkos_DIR:PATH=//p' build/openmp/CMakeCache.txt
}

# code_block PAGE LANGUAGE [N]: prints the page's first, or Nth, block of code in that language.
code_block() {
  awk -v fence="\`\`\`$2" -v n="${3:-1}" '$0 == "```" && on { exit } on; $0 == fence { on = !--n }' "$1"
}

# build_project FOLDER PREFIX [CMAKE_OPTION...]: builds it, unoptimised, on an installed strew.
build_project() {
  cmake -S "$1" -B "$1/build" -G Ninja -DCMAKE_PREFIX_PATH="$2" -DCMAKE_BUILD_TYPE=None "${@:3}"
  cmake --build "$1/build"
}

# build_example PAGE N FOLDER PREFIX [CMAKE_OPTION...]: the same for the page's Nth program.
build_example() {
  mkdir -p "$3"
  code_block "$1" cpp "$2" >"$3/main.cpp"
  code_block "$1" cmake >"$3/CMakeLists.txt"
  build_project "${@:3}"
}

# build_with_make PAGE FOLDER PREFIX: the page's first program, with the manual's Makefile.
build_with_make() {
  install_packages make pkgconf
  mkdir -p "$2"
  code_block "$1" cpp >"$2/main.cpp"
  code_block docs/installing.md make >"$2/Makefile"
  PKG_CONFIG_PATH=$3/lib/pkgconfig make -C "$2"
}

# run_tutorial_commands N FOLDER: the heat solver's Nth commands must stop a run, and resume it.
run_tutorial_commands() {
  local commands output
  commands=$(code_block docs/framework.md sh "$1")
  output=$(cd "$2" && bash -ec "$commands" </dev/null)
  [[ $output == *"exit code 75"*"resuming after step 1"*"u meets first.h5"* ]] ||
    die "the heat solver's commands printed '$output'"
}

# try_copied_application NAME FOLDER PREFIX: a copy of its source, built on an install, resumes a
# run of the one in build/openmp, and gets the same bits.
try_copied_application() {
  local own=build/openmp/bin/strew-$1 short=(--steps 4) code=0
  [[ $1 != fem ]] || short=(--divisions 4)
  cp -r "apps/$1" "$2/$1"
  build_project "$2/$1" "$3"
  "$own" "${short[@]}" --output "$2/$1/plain.h5"
  "$own" "${short[@]}" --output "$2/$1/out.h5" --time-limit 0 || code=$?
  ((code == 75)) || die "strew-$1 ended with $code, and not 75"
  "$2/$1/build/strew-$1" "${short[@]}" --output "$2/$1/out.h5" --resume --expect "$2/$1/plain.h5"
}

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

# Puts a Python with PyTorch on the PATH. That of conda-forge is far smaller than pip's.
use_pytorch() {
  local tools=$STREW_CACHE/pytorch
  if [[ ! -x $tools/bin/pip ]]; then
    command -v micromamba >/dev/null || return
    micromamba create -qy -p "$tools" -c conda-forge python=3.13 pytorch-cpu=2.14.1 h5py numpy pip ||
      die "PyTorch could not be installed"
  fi
  export PATH=$tools/bin:$PATH PYTHONDONTWRITEBYTECODE=1
  pip install --quiet expecttest tomli-w "$(grep ^mypy .ci/requirements.txt)" || die "pip failed"
}

# install_module NAME KOKKOS_DIR [PIP_OPTION...]: `pip install .`, built in build/NAME.
install_module() {
  CXX=c++ pip install --quiet --no-deps --force-reinstall . -Cbuild-dir="build/$1" \
    -Ccmake.define.STREW_WERROR=ON -Ccmake.define.Kokkos_DIR="$2" "${@:3}"
}

# run_python_example PAGE N: its Nth block of Python prints what the comments on its `print`s show.
run_python_example() {
  local code output
  code=$(code_block "$1" python "$2")
  output=$(python -I -c "$code")
  [[ -n $output && $output == "$(sed -n 's/^ *print(.*)  # //p' <<<"$code")" ]] ||
    die "Python example $2 of $1 printed '$output'"
}

# Ends a leg, without failing, if something that it needs is unavailable.
skip() { note_skipped "$(basename "$0" .sh)" "$*"; exit 0; }

# note_skipped WHAT WHY: .ci/run repeats the line at its end.
note_skipped() { echo "$1: SKIPPED, because $2" | tee -a "${STREW_SKIPPED:-/dev/null}"; }

# only_if_named TESTS: prints TESTS, for a filter that leaves them out; or, if this leg was named, a name
# that no test has. It is for slow tests that another leg runs in another build.
only_if_named() {
  [[ -n ${STREW_USUAL_RUN:-} ]] || { echo no_such_test; return; }
  note_skipped "$1 in $(basename "$0" .sh)" "they run there only when that leg is named" >&2
  echo "$1"
}

debian_kokkos() { unpacked_packages kokkos unstable libkokkos-dev '?name(^libkokkos[0-9.]+$)'; }

# compile_for_gpu BACKEND FOLDER KOKKOS_HEADERS [CMAKE_OPTION...]: leaves each file's device code in the folder.
compile_for_gpu() {
  cmake -S .ci/gpu -B "$2" -G Ninja -DSTREW_BACKEND="$1" -DKOKKOS_HEADERS="$3" "${@:4}"
  cmake --build "$2" --parallel "$(nproc)"
}
