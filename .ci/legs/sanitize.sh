# shellcheck shell=bash
# The tests of the operators, the command and the applications, under AddressSanitizer and UBSan.
source .ci/common.sh

flags=("$unhurried" -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all
  # Kernels form addresses that they only prefetch, or, for an empty operand, never use.
  -fno-sanitize=null -fno-sanitize=pointer-overflow
  # Calls in place of inline checks keep the build short.
  --param=asan-instrumentation-with-call-threshold=0)
# The leg `test` has this machine's widest vectors, and `device` the narrowest.
grep -qw avx2 /proc/cpuinfo && flags+=(-mavx2)

kokkos=$(host_kokkos)
# The tests' own code is left alone: checking the naive reference would take most of the time.
cmake -B build/sanitize -G Ninja -DKokkos_DIR="$kokkos" -DCMAKE_BUILD_TYPE=None -DSTREW_PORTABLE=ON \
  -DCMAKE_DISABLE_FIND_PACKAGE_KokkosKernels=ON "${in_batches[@]}" \
  -DCMAKE_CXX_FLAGS="${flags[*]}" -DSTREW_TEST_OPTIONS="-fno-sanitize=all;-DSTREW_SANITIZED"
cmake --build build/sanitize --parallel "$(nproc)"
# Some tests ask for more memory than there is. The other two options save a quarter of the time.
export ASAN_OPTIONS=allocator_may_return_null=1:malloc_context_size=0:quarantine_size_mb=16
export OMP_WAIT_POLICY=passive OMP_PROC_BIND=false
operators="build/sanitize/bin/strew_operator_tests --gtest_brief=1"
long='Huge.*:GeometryOfItsOwnKernel.*:NamedGpus/*:Scale.*'
long+=:$(only_if_named Tools.AWarmPlanNeitherAllocatesNorFences:Tools.FusedOperatorsStoreNoGatheredRows)
# With one thread, a team's scratch is on the heap, where its bounds are checked. Each family of the
# random tests runs with a GPU's kernels or with a CPU's.
use_python_tools
slow=$(only_if_named 'apps.pic|apps.embed')
for_each_line bash -c <<EOF
OMP_NUM_THREADS=1 STREW_EMULATE=h100 $operators --gtest_filter='-$long:Large.*:Owners.*:Families/*/0:Families/*/2:Families/*/3'
OMP_NUM_THREADS=2 $operators --gtest_filter='-$long:Families/*/1:Families/*/4:Families/*/5'
ctest --test-dir build/sanitize --output-on-failure --no-tests=error -R '^(command|inputs|golden|apps|programs.batch)' -E '^($slow)'
EOF
