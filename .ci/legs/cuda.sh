# shellcheck shell=bash
# Every kernel compiles for sm_90. Nothing links or runs: no distribution has a Kokkos library for
# that GPU, so this takes the headers of Debian unstable's and configures them for CUDA itself.
source .ci/common.sh

if ! command -v nvcc >/dev/null; then
  command -v micromamba >/dev/null || skip "there is no nvcc, and no micromamba to install it with"
  toolkit=$STREW_CACHE/cuda
  [[ -x $toolkit/bin/nvcc ]] || micromamba create -qy -p "$toolkit" -c conda-forge cuda-nvcc-impl=12.9
  PATH=$toolkit/bin:$PATH
fi

install_packages g++ cmake ninja-build
kokkos=$(debian_kokkos) || skip "the Kokkos of Debian unstable could not be downloaded"

cmake -S .ci/cuda -B build/cuda-check -G Ninja -DKOKKOS_HEADERS="$kokkos/usr/include/kokkos"
cmake --build build/cuda-check --parallel "$(nproc)"
echo "cuda: compiled for sm_90, not linked or run"
