# shellcheck shell=bash
# The README's example, built on an install; and the installed command.
source .ci/common.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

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
