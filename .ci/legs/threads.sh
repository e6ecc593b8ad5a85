# shellcheck shell=bash
# Two contexts that share plans, under ThreadSanitizer. It cannot see how GCC's OpenMP synchronises,
# so this takes the serial backend, where the test's two threads are the only ones.
source .ci/common.sh

kokkos=$(host_kokkos)
cmake -B build/threads -G Ninja -DKokkos_DIR="$kokkos" -DSTREW_BACKEND=serial -DCMAKE_BUILD_TYPE=None \
  -DSTREW_BUILD_COMMAND=OFF -DCMAKE_CXX_FLAGS=-fsanitize=thread "${in_batches[@]}"
cmake --build build/threads --parallel "$(nproc)" --target strew_thread_tests

export TSAN_OPTIONS=halt_on_error=1 OMP_NUM_THREADS=1 OMP_PROC_BIND=false
tests=(build/threads/bin/strew_thread_tests)
# The sanitizer of GCC 12 cannot start where addresses are as random as recent kernels make them.
if setarch -R true 2>/dev/null; then tests=(setarch -R "${tests[@]}"); fi
"${tests[@]}"
control=$("${tests[@]}" --gtest_also_run_disabled_tests --gtest_filter='*OneContextRace' 2>&1 || true)
[[ $control == *"ThreadSanitizer: data race"* ]] || die "the sanitizer missed two threads on one context"
