# shellcheck shell=bash
# The Python package: `pip install .`, its tests, and the manual's examples.
source .ci/common.sh

use_compiler_cache
use_pytorch || skip "there is no micromamba to install PyTorch with"
kokkos=$(host_kokkos)
install_module python "$kokkos"

run_python_example README.md 1
for n in 1 2 3; do run_python_example docs/python.md $n; done
mypy python # here it sees PyTorch's types
PYTHONPATH=tests/conformance python -m unittest discover --start-directory tests/python --pattern '*_test.py'
