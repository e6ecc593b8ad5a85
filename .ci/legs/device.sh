# shellcheck shell=bash
# A GPU build on the strict stand-in of tests/device: the tests of the operators, the command, the
# applications and MPI. A GPU faults on a misaligned access, which a processor would let pass.
# The limits differ from the defaults, to show that each has one place.
source .ci/common.sh

install_packages libhdf5-openmpi-dev openmpi-bin
kokkos=$(host_kokkos)
cmake -B build/device -G Ninja -DSTREW_BACKEND=stand_in -DKokkos_DIR="$PWD/tests/device" \
  -DHOST_KOKKOS_DIR="$kokkos" -DSTREW_MPI=ON -DSTREW_INSTALL=OFF -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_DISABLE_FIND_PACKAGE_KokkosKernels=ON "${in_batches[@]}" \
  -DSTREW_MAX_RANK=9 -DSTREW_THRESHOLDS='many_indices=40000;max_team_size=128' -DSTREW_WERROR=ON \
  -DCMAKE_CXX_FLAGS="$unhurried -fsanitize=alignment -fno-sanitize-recover=all"
cmake --build build/device --parallel "$(nproc)"
slow=$(only_if_named 'operators.once.Huge|apps.pic|apps.embed|mpi.command')
run_ctest build/device -E "^(architecture|compile|programs|scripts|mpi.programs|$slow)"
