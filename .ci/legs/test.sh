# shellcheck shell=bash
# The README's commands, with warnings as errors, and the checks that need more than CTest.
source .ci/common.sh

scripts/setup openmp -DSTREW_WERROR=ON
scripts/test
scripts/run inputs/quickstart.toml --output build/openmp/quickstart_result.h5

# A fused multiply-add rounds once where the contract rounds twice.
objdump -d build/openmp/ops/libstrew_kernels.a >build/openmp/kernels.s
if grep -E -m 5 '\sv?fn?m(add|sub|la|ls)' build/openmp/kernels.s; then
  die "the kernels hold fused multiply-adds"
fi

install_packages hdf5-tools
use_python_tools
scripts/make_inputs.py --root build/remade
for file in inputs/*.h5; do h5diff "$file" "build/remade/$file"; done

conformance=../shared/tools/conformance.py
if [[ -f $conformance ]]; then
  for seed in 0 1; do
    python "$conformance" build/openmp/bin/strew --seed "$seed" \
      --only '(gather|index_select|index)(-backward)?|scatter|index_reduce|index_put'
  done
else
  echo "conformance: SKIPPED, because there is no $conformance"
fi
