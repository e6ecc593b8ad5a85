# shellcheck shell=bash
# Every kernel compiles to an object for sm_90, and its code passes .ci/gpu/check_ptx.py. Nothing links or runs:
# no distribution has a Kokkos library for that GPU, so this takes the headers of Debian unstable's
# and configures them for CUDA itself.
source .ci/common.sh

if ! command -v nvcc >/dev/null; then
  command -v micromamba >/dev/null || skip "there is no nvcc, and no micromamba to install it with"
  toolkit=$STREW_CACHE/cuda
  [[ -x $toolkit/bin/nvcc ]] || micromamba create -qy -p "$toolkit" -c conda-forge cuda-nvcc-impl=12.9
  PATH=$toolkit/bin:$PATH
fi

install_packages g++ cmake ninja-build python3 libgtest-dev
kokkos=$(debian_kokkos) || skip "the Kokkos of Debian unstable could not be downloaded"

with_tests=ON
if [[ -n ${STREW_USUAL_RUN:-} ]]; then
  with_tests=OFF
  note_skipped "the tests' kernels in cuda" "they are compiled only when that leg is named"
fi
compile_for_gpu cuda build/sm_90 "$kokkos/usr/include/kokkos" -DWITH_TESTS=$with_tests
nvcc -arch=sm_90 -ptx .ci/gpu/controls.cu -o build/controls.ptx
.ci/gpu/check_ptx.py build/controls.ptx build/sm_90/kernels_*.ptx
echo "cuda: compiled for sm_90, not linked or run"
