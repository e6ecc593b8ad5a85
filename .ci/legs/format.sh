# shellcheck shell=bash
# The checks that need no build, and so can fail within a minute.
source .ci/common.sh

install_packages clang-format-14 shellcheck
use_python_tools

git ls-files '*.cpp' '*.hpp' | xargs clang-format-14 --dry-run --Werror
git ls-files '*.sh' '*.sbatch' | xargs shellcheck -x .ci/run scripts/{setup,run,test,reference}
ruff check .
ruff format --check .
git ls-files '*.py' ':!tests' | xargs mypy
