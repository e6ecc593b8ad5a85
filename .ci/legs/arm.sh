# shellcheck shell=bash
# The tests of the operators and the accumulator on 64-bit Arm, cross-compiled and emulated: with
# NEON, and with SVE at the lengths of Grace, Graviton 3 and A64FX.
source .ci/common.sh

install_packages g++-aarch64-linux-gnu qemu-user cmake ninja-build libgtest-dev libhwy-dev
toolchain=(--toolchain "$PWD/.ci/aarch64.cmake")

# Kokkos and GoogleTest.
prefix=$STREW_CACHE/aarch64
if [[ ! -e $prefix/complete ]]; then
  fetch_kokkos_source
  mkdir -p "$prefix"
  install_from_source "$STREW_CACHE/source/kokkos" "$prefix" "${toolchain[@]}" -DCMAKE_CXX_STANDARD=20 \
    -DKokkos_ENABLE_OPENMP=ON -DKokkos_ENABLE_SERIAL=ON -DKokkos_ENABLE_LIBDL=OFF
  install_from_source /usr/src/googletest "$prefix" "${toolchain[@]}" -DBUILD_GMOCK=OFF
  touch "$prefix/complete"
fi

# build_for NAME FLAGS
build_for() {
  cmake -B "build/$1" -G Ninja "${toolchain[@]}" -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_FLAGS="$2" \
    -DSTREW_BUILD_COMMAND=OFF -DSTREW_PORTABLE=ON -DSTREW_WERROR=ON
  cmake --build "build/$1" --parallel "$(nproc)" --target strew_operator_tests
  # Arm's compilers fuse multiply-adds unless they are told not to.
  aarch64-linux-gnu-objdump -d "build/$1/ops/libstrew_kernels.a" >"build/$1/kernels.s"
  if grep -E -m 5 '\sfn?m(add?|sub|sb|la|ls)\s' "build/$1/kernels.s"; then
    die "the kernels hold fused multiply-adds"
  fi
}

# This one has no SVE.
build_for neon -march=armv8-a
QEMU_CPU=neoverse-n1 run_ctest build/neon -R '^operators\.threads5'

build_for sve -march=armv8.2-a+sve
grep -qw compact build/sve/kernels.s || die "the filter does not use SVE"
QEMU_CPU=max,sve-default-vector-length=32 run_ctest build/sve -R '^operators\.threads5'
for bytes in 16 64; do
  QEMU_CPU=max,sve-default-vector-length=$bytes run_ctest build/sve -R '^operators\.threads5\.(Owners|Large|Exact)'
done
