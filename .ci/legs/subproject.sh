# shellcheck shell=bash
# The README's example, with strew as a part of its build. This takes what is committed.
source .ci/common.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
code_block README.md cpp >"$work/main.cpp"

kokkos=$(host_kokkos)
for how in fetch subdirectory; do
  cmake -S tests/install -B "$work/consumer" "${without_extras[@]}" -DKokkos_DIR="$kokkos" \
    -DSTREW_BACKEND=serial "${in_batches[@]}" -DHOW=$how -DSOURCE="$work/main.cpp" \
    -DURL="file://$PWD" -DCOMMIT="$(git rev-parse HEAD)"
  cmake --build "$work/consumer" --parallel "$(nproc)"
  expect_example_output "$work/consumer/$how"
done
