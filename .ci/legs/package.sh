# shellcheck shell=bash
# The manual's programs and an application, built on an install; the installed command; the reference.
source .ci/common.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for target in strew_command strew-pic; do STREW_TARGET=$target scripts/setup openmp; done
cmake --install build/openmp --prefix "$work/installed" >/dev/null
mv "$work/installed" "$work/moved"
(cd "$work" && moved/bin/strew run moved/share/strew/quickstart.toml)

build_example README.md 1 "$work/example" "$work/moved" "${without_extras[@]}"
expect_example_output "$work/example/build/assemble"

build_with_make README.md "$work/made" "$work/moved"
expect_example_output "$work/made/main"

# A project that asks for an earlier minor version must not get this one.
mkdir "$work/older"
code_block README.md cmake | sed -E 's/strew [0-9.]+ REQUIRED/strew 0.1 REQUIRED/' >"$work/older/CMakeLists.txt"
[[ $(build_project "$work/older" "$work/moved" 2>&1 | tr -s ' \n' ' ') == *"compatible with requested version"* ]] ||
  die "find_package(strew 0.1) did not refuse this version"

for n in 1 2; do
  code_block docs/accumulator.md cpp $n >"$work/example/main.cpp"
  cmake --build "$work/example/build"
  [[ $(OMP_PROC_BIND=false "$work/example/build/assemble") == "$(code_block docs/accumulator.md text $n)" ]] ||
    die "example $n of docs/accumulator.md does not print what that page shows"
done

build_example docs/decks.md 1 "$work/operator" "$work/moved"
code_block docs/decks.md toml 3 >"$work/operator/deck.toml"
"$work/operator/build/my_strew" run "$work/operator/deck.toml" | grep 'expect met'

build_example docs/framework.md 1 "$work/heat" "$work/moved"
(cd "$work/heat" && OMP_PROC_BIND=false build/heat)
build_example docs/framework.md 2 "$work/heat" "$work/moved"
(($(wc -l <"$work/heat/main.cpp") < 40)) || die "the restartable heat solver has 40 lines or more"
run_tutorial_commands 2 "$work/heat"

# The other three are left to the leg `applications`.
try_copied_application pic "$work" "$work/moved"

scripts/reference
grep -q index_reduce_backward build/reference/cpp/namespacestrew.html || die "the C++ reference lacks the operators"
grep -q scatter_max build/reference/python/autoapi/strew/torch/index.html || die "the Python reference lacks strew.torch"
