# shellcheck shell=bash
# The manual's programs and an application, built on an install; and the installed command.
source .ci/common.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for target in strew_command strew-pic; do STREW_TARGET=$target scripts/setup openmp; done
cmake --install build/openmp --prefix "$work/installed" >/dev/null
mv "$work/installed" "$work/moved"
(cd "$work" && moved/bin/strew run moved/share/strew/quickstart.toml)

build_example README.md 1 "$work/example" "$work/moved" "${without_extras[@]}"
expect_example_output "$work/example/build/assemble"

for page in docs/exact.md docs/accumulator.md; do
  code_block $page cpp >"$work/example/main.cpp"
  cmake --build "$work/example/build"
  [[ $(OMP_PROC_BIND=false "$work/example/build/assemble") == "$(code_block $page text)" ]] ||
    die "the example of $page does not print what that page shows"
done

build_example docs/extending.md 1 "$work/operator" "$work/moved"
code_block docs/extending.md toml >"$work/operator/deck.toml"
"$work/operator/build/my_strew" run "$work/operator/deck.toml" | grep 'expect met'

build_example docs/tutorial.md 1 "$work/heat" "$work/moved"
(cd "$work/heat" && OMP_PROC_BIND=false build/heat)
build_example docs/tutorial.md 2 "$work/heat" "$work/moved"
(($(wc -l <"$work/heat/main.cpp") < 40)) || die "the tutorial's job has 40 lines or more"
run_tutorial_commands 2 "$work/heat"

# The other three are left to the leg `applications`.
try_copied_application pic "$work" "$work/moved"
