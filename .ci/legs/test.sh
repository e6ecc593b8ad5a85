# shellcheck shell=bash
# The README's commands, with warnings as errors, and the checks that need more than CTest.
source .ci/common.sh

use_compiler_cache
use_python_tools # with h5py, CTest runs the tests in Python too
# Fully optimised, the benchmarks' spmv would take minutes to compile.
scripts/setup openmp -DSTREW_WERROR=ON -DSTREW_BUILD_BENCHMARKS=ON -DSTREW_BENCHMARK_OPTIONS=-Og
scripts/test --output-log build/openmp/tests.txt
grep -q 'programs\.io\..*Passed' build/openmp/tests.txt || die "CTest left out the tests in Python"
scripts/run inputs/quickstart.toml >build/openmp/quickstart.txt
rm quickstart_result.h5
diff <(sed 's/|.*|/| ... |/' build/openmp/quickstart.txt) <(code_block README.md console | sed '/^$/,$d') ||
  die "the quick start does not print what the README shows"

# The suite runs, and its rivals agree with strew. No time is judged.
build/openmp/bin/strew_benchmarks --benchmark_filter='small|rivals/.*x3_.*banded' | tee build/openmp/suite.txt
if grep ERROR build/openmp/suite.txt || ! grep -q spmv= build/openmp/suite.txt; then
  die "the benchmark suite failed"
fi

# A fused multiply-add rounds once where docs/reproducibility.md requires two roundings.
objdump -d build/openmp/ops/libstrew_kernels.a >build/openmp/kernels.s
if grep -E -m 5 '\sv?fn?m(add|sub|la|ls)' build/openmp/kernels.s; then
  die "the kernels hold fused multiply-adds"
fi

install_packages hdf5-tools
rm -rf build/remade
scripts/make_inputs.py --root build/remade
for file in inputs/*.h5 tests/golden/*.h5; do h5diff "$file" "build/remade/$file"; done

if [[ -d ../shared/data ]]; then
  scripts/compare_with_h5py.py build/openmp/bin/strew ../shared/data
  mesh=../shared/data/mesh/mesh_domains.h5
  build/openmp/bin/strew-fem --points $mesh:/data0 --cells $mesh:/data1
  scripts/to_hdf5.py edges ../shared/data/cora/cora.cites build/remade/cora.h5
  build/openmp/bin/strew-gcn --edges build/remade/cora.h5:/edges --classes 7
  scripts/to_hdf5.py text ../shared/data/tokens/input.txt build/remade/text.h5
  build/openmp/bin/strew-embed --tokens build/remade/text.h5:/tokens
else
  note_skipped "other people's files" "there is no ../shared/data"
fi

conformance=tests/conformance/conformance.py
export OMP_WAIT_POLICY=passive # two run at once
for_each_line bash -c <<EOF
python $conformance build/openmp/bin/strew --seed 0
python $conformance build/openmp/bin/strew --cases 10 --seed 1 --plan
python $conformance build/openmp/bin/strew --cases 10 --seed 2 --order any
python $conformance build/openmp/bin/strew --cases 10 --seed 6 --threads 3 --order exact
STREW_EMULATE=h100 python $conformance build/openmp/bin/strew --cases 10 --seed 3 --threads 2
STREW_EMULATE=mi300 python $conformance build/openmp/bin/strew --cases 10 --seed 4 --threads 3 --plan
STREW_EMULATE=h100 python $conformance build/openmp/bin/strew --cases 10 --seed 7 --threads 2 --order exact
STREW_EMULATE=h100 python $conformance build/openmp/bin/strew --cases 10 --seed 5 --threads 2 --order any
EOF
