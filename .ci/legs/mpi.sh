# shellcheck shell=bash
# The distributed plans and the command on several ranks, and the manual's programs on an install.
source .ci/common.sh

use_compiler_cache
STREW_TARGET=strew_mpi_tests scripts/setup mpi -DSTREW_WERROR=ON
run_ctest build/mpi -R '^mpi' --parallel 1

# What Open MPI needs in a container, and on fewer cores than ranks.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMP_NUM_THREADS=1 OMP_PROC_BIND=false
launch="mpirun --oversubscribe --mca mpi_yield_when_idle 1 -n"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install build/mpi --prefix "$work/installed" >/dev/null
build_example docs/plans.md 1 "$work" "$work/installed"
build_with_make docs/plans.md "$work/made" "$work/installed"
for ring in "$work/build/ring" "$work/made/main"; do
  output=$($launch 3 "$ring" --kokkos-disable-warnings | sort)
  [[ $output == "$(code_block docs/plans.md text)" ]] ||
    die "$ring printed '$output', which docs/plans.md does not show"
done

build_example docs/framework.md 1 "$work/heat" "$work/installed"
(cd "$work/heat" && build/heat)
build_example docs/framework.md 3 "$work/heat" "$work/installed"
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
  OMPI_MCA_mpi_yield_when_idle=1
run_tutorial_commands 3 "$work/heat"

conformance=tests/conformance/conformance.py
python $conformance "$launch 3 build/mpi/bin/strew" --threads 1 --cases 10
split='(index_select|index_reduce|gather_scatter).*'
python $conformance "$launch 2 build/mpi/bin/strew" --threads 1 --cases 20 --only "$split" --seed 1 --plan
python $conformance "$launch 4 build/mpi/bin/strew" --threads 1 --cases 20 --only "$split" --seed 2
python $conformance "$launch 3 build/mpi/bin/strew" --threads 1 --cases 20 --only "$split" --seed 3 --order exact
