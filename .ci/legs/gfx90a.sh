# shellcheck shell=bash
# Every kernel compiles for AMD's gfx90a, and none for the fixed order has a floating-point atomic.
source .ci/common.sh

install_packages cmake ninja-build librocprim-dev
command -v hipcc >/dev/null || install_packages hipcc

# Kokkos 3.4 knows no later GPU, so this takes the headers of the Kokkos 4 in Debian unstable's Trilinos.
kokkos=$(unpacked_packages trilinos unstable libtrilinos-kokkos-dev) ||
  skip "the Kokkos of Debian unstable could not be downloaded"
compile_for_gpu hip build/gfx90a "$kokkos/usr/include/kokkos"
grep -q 'amdhsa_kernel .*FoldRows' build/gfx90a/kernels_fold_teams.s || die "no kernel was compiled for gfx90a"
if grep -E -m 5 'atomic_(pk_)?add_f' --exclude=kernels_{reduce_atomic,of_users}.s build/gfx90a/kernels_*.s; then
  die "a kernel for the fixed order has a floating-point atomic"
fi
echo "gfx90a: compiled, not linked or run"
