# shellcheck shell=bash
# The distributed plans and the command on several ranks, and the manual's example on an install.
source .ci/common.sh

use_compiler_cache
STREW_TARGET=strew_mpi_tests scripts/setup mpi -DSTREW_WERROR=ON
ctest --test-dir build/mpi --output-on-failure --no-tests=error -R '^mpi'

# What Open MPI needs in a container, and on fewer cores than ranks.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMP_NUM_THREADS=1 OMP_PROC_BIND=false
launch="mpirun --oversubscribe --mca mpi_yield_when_idle 1 -n"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install build/mpi --prefix "$work/installed" >/dev/null
code_block docs/distributed.md cpp >"$work/main.cpp"
code_block docs/distributed.md cmake >"$work/CMakeLists.txt"
cmake -S "$work" -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/installed"
cmake --build "$work/build"
output=$($launch 3 "$work/build/ring" --kokkos-disable-warnings | sort)
[[ $output == "$(code_block docs/distributed.md text)" ]] ||
  die "the example printed '$output', which docs/distributed.md does not show"

conformance=tests/conformance/conformance.py
use_python_tools
python $conformance "$launch 3 build/mpi/bin/strew" --threads 1 --cases 10
split='(index_select|index_reduce|gather_scatter).*'
python $conformance "$launch 2 build/mpi/bin/strew" --threads 1 --cases 20 --only "$split" --seed 1 --plan
python $conformance "$launch 4 build/mpi/bin/strew" --threads 1 --cases 20 --only "$split" --seed 2
