# shellcheck shell=bash
# Formatters, linters and mypy. The compilers' warnings are errors in the other legs.
source .ci/common.sh

install_packages clang-format-14 clang-tidy-14 libomp-14-dev shellcheck
use_python_tools

git ls-files '*.cpp' '*.hpp' | xargs clang-format-14 --dry-run --Werror
git ls-files '*.sh' | xargs shellcheck -x .ci/run scripts/setup scripts/run scripts/test
ruff check .
ruff format --check .
git ls-files '*.py' | xargs mypy

STREW_TARGET=strew_core scripts/setup openmp
git ls-files '*.cpp' | for_each_line clang-tidy-14 -p build/openmp --quiet 2>&1 |
  sed '/warnings\? generated/d'
