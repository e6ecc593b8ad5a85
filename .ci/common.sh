# shellcheck shell=bash
source scripts/lib/apt.sh
source scripts/lib/kokkos.sh

# Runs a command once for each line of standard input, on all cores.
for_each_line() { xargs -r -d '\n' -n 1 -P "$(nproc)" "$@"; }

# Puts Python with NumPy, h5py, ruff and mypy on the PATH.
use_python_tools() {
  local tools=$STREW_CACHE/python
  install_packages python3-venv
  [[ -x $tools/bin/pip ]] || /usr/bin/python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check -r .ci/requirements.txt
  export PATH=$tools/bin:$PATH PYTHONDONTWRITEBYTECODE=1
}
