# shellcheck shell=bash
# The operator tests on the Kokkos 5 of Debian unstable, which also shows fences to Kokkos Tools.
# Its libraries need a newer C library than the system's, so the tests run under one that is
# unpacked beside them. The limits differ from the defaults, to show that each has one place.
source .ci/common.sh

install_packages g++ cmake ninja-build libgtest-dev
kokkos=$(debian_kokkos) || skip "the Kokkos of Debian unstable could not be downloaded"
system=$(unpacked_packages runtime trixie libc6 libstdc++6 libgomp1 libgcc-s1) ||
  skip "the C library of Debian 13 could not be downloaded"

# The other legs use this machine's best vector instructions, and this one AVX2.
flags=-O1
grep -qw avx2 /proc/cpuinfo && flags+=' -mavx2'
cmake -B build/kokkos5 -G Ninja -DKokkos_DIR="$PWD/.ci/kokkos5" -DKOKKOS_TREE="$kokkos" \
  -DSTREW_BUILD_COMMAND=OFF -DSTREW_WERROR=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="$flags" \
  -DSTREW_PORTABLE=ON -DCMAKE_DISABLE_FIND_PACKAGE_KokkosKernels=ON "${in_batches[@]}" \
  -DSTREW_MAX_RANK=9 -DSTREW_THRESHOLDS='many_indices=40000;max_team_size=128'
cmake --build build/kokkos5 --parallel "$(nproc)"
libraries=usr/lib/$(g++ -print-multiarch)
loader=$(echo "$system/$libraries"/ld-linux-*.so.?)
tests=(env OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive "$loader"
  --library-path "$system/$libraries:$kokkos/$libraries"
  build/kokkos5/bin/strew_operator_tests --gtest_brief=1)
"${tests[@]}" --gtest_filter='-Huge.*'
STREW_EMULATE=a100 "${tests[@]}" --gtest_filter='Tools.*:Views.*'
