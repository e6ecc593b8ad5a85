# shellcheck shell=bash
# clang-tidy. The compilers' warnings are errors in the other legs.
source .ci/common.sh

install_packages clang-tidy-14 libomp-14-dev libbenchmark-dev libhdf5-openmpi-dev python3-dev
use_python_tools

kokkos=$(host_kokkos)
rm -rf build/lint
cmake -B build/lint -G Ninja -DKokkos_DIR="$kokkos" -DSTREW_BUILD_BENCHMARKS=ON -DCMAKE_UNITY_BUILD=ON \
  -DSTREW_BUILD_PYTHON=ON -Dnanobind_DIR="$(python -m nanobind --cmake_dir)" \
  -DSTREW_MPI=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=24 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
if grep -E -o -m 3 -e '-D\w+=[^ ]*\\"' build/lint/compile_commands.json; then
  die "nvcc_wrapper would break these definitions; use strew_text_macros"
fi
mapfile -t batches < <(sed -n '/nanobind-static/d; s/.*"file": "\(.*\.cxx\)".*/\1/p' build/lint/compile_commands.json)
# A file outside this build borrows the flags of a neighbour, which may not use MPI.
mpi_headers=$(mpicxx --showme:incdirs | tr ' ' :)
{
  printf '%s\n' "${batches[@]}"
  # Only a GPU's compiler can read the vendors' sorts.
  git ls-files '*.cpp' ':!*/sort_vendor.cpp' |
    grep -vxFf <(sed -n "s|^#include \"$PWD/\(.*\)\"|\1|p" "${batches[@]}")
} | CPLUS_INCLUDE_PATH=$mpi_headers \
  for_each_line clang-tidy-14 -p build/lint --quiet --checks=-bugprone-suspicious-include 2>&1 |
  sed '/warnings\? generated/d'
