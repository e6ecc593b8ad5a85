# shellcheck shell=bash
# The README's example, built in each of the three ways that an application can get strew; and the
# installed command. The two builds from source take what is committed, and the serial backend.
source .ci/common.sh

expect_example_output() {
  local output
  output=$(OMP_PROC_BIND=false "$1")
  [[ $output == "$(code_block README.md text)" ]] || die "$1 printed '$output', which the README does not show"
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
without_extras=(-G Ninja --no-warn-unused-cli "-DCMAKE_DISABLE_FIND_PACKAGE_"{HDF5,KokkosKernels}"=ON")

STREW_TARGET=strew_command scripts/setup openmp
cmake --install build/openmp --prefix "$work/installed" >/dev/null
mv "$work/installed" "$work/moved"
(cd "$work" && moved/bin/strew run moved/share/strew/quickstart.toml)

mkdir "$work/example"
code_block README.md cpp >"$work/example/main.cpp"
code_block README.md cmake >"$work/example/CMakeLists.txt"
cmake -S "$work/example" -B "$work/example/build" "${without_extras[@]}" -DCMAKE_PREFIX_PATH="$work/moved"
cmake --build "$work/example/build"
expect_example_output "$work/example/build/assemble"

kokkos=$(sed -n 's/^Kokkos_DIR:PATH=//p' build/openmp/CMakeCache.txt)
for how in fetch subdirectory; do
  cmake -S tests/install -B "$work/consumer" "${without_extras[@]}" -DKokkos_DIR="$kokkos" \
    -DSTREW_BACKEND=serial "${in_batches[@]}" -DHOW=$how -DSOURCE="$work/example/main.cpp" \
    -DURL="file://$PWD" -DCOMMIT="$(git rev-parse HEAD)"
  cmake --build "$work/consumer" --parallel "$(nproc)"
  expect_example_output "$work/consumer/$how"
done
