# shellcheck shell=bash
# The tests of the operators and of the command, under AddressSanitizer and UBSan.
source .ci/common.sh

flags=(-O1 -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all
  # Kernels form addresses that they only prefetch, or, for an empty operand, never use.
  -fno-sanitize=null -fno-sanitize=pointer-overflow
  # Calls in place of inline checks keep the build short.
  --param=asan-instrumentation-with-call-threshold=0)

kokkos=$(host_kokkos)
cmake -B build/sanitize -G Ninja -DKokkos_DIR="$kokkos" -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_DISABLE_FIND_PACKAGE_KokkosKernels=ON "${in_batches[@]}" \
  -DCMAKE_CXX_FLAGS="${flags[*]}"
cmake --build build/sanitize --parallel "$(nproc)"
# Some tests ask for more memory than there is.
ASAN_OPTIONS=allocator_may_return_null=1 ctest --test-dir build/sanitize --output-on-failure \
  --no-tests=error --parallel 2 -R 'threads2|h100|command|quickstart|golden'
