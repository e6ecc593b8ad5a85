# shellcheck shell=bash
# strew's own parsers under libFuzzer and the sanitizers, for STREW_FUZZ_SECONDS each.
source .ci/common.sh

install_packages clang-14 libclang-rt-14-dev
host_kokkos >/dev/null
cmake -S tests/fuzz -B build/fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++-14 -DSTREW_BUILD="$PWD/build/openmp"
cmake --build build/fuzz --parallel "$(nproc)"

fuzzer=(build/fuzz/strew_fuzz -verbosity=0 -print_funcs=0 -print_final_stats=1 -timeout=120 -max_len=4096
  -artifact_prefix=build/fuzz/ -seed=1 "-max_total_time=${STREW_FUZZ_SECONDS:-5}")
# The sanitizer of Clang 14 cannot start where addresses are as random as recent kernels make them.
if setarch -R true 2>/dev/null; then fuzzer=(setarch -R "${fuzzer[@]}"); fi
for seeds in tests/fuzz/seeds/*; do
  name=${seeds##*/}
  log=build/fuzz/$name.log
  mkdir -p "build/fuzz/found/$name"
  echo "STREW_FUZZ=$name ${fuzzer[*]} build/fuzz/found/$name $seeds 2>$log || { cat $log; exit 1; };" \
    "echo $name: \$(grep -a executed_units $log)"
done | for_each_line bash -c
