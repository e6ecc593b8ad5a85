# shellcheck shell=bash
# Every kernel compiles for AMD's gfx908 and gfx90a, and the command links for the first. Nothing runs.
source .ci/common.sh

STREW_TARGET=strew_command scripts/setup hip -DSTREW_WERROR=ON
grep -qa 'amdgcn-amd-amdhsa--gfx908' build/hip/bin/strew || die "the command holds no gfx908 code"
echo "hip: compiled and linked for gfx908, not run"

# Kokkos 3.4 knows no later GPU, so this takes the headers of the Kokkos 4 in Debian unstable's Trilinos.
kokkos=$(unpacked_packages trilinos unstable libtrilinos-kokkos-dev) ||
  skip "the Kokkos of Debian unstable, for gfx90a, could not be downloaded"
compile_for_gpu hip build/gfx90a "$kokkos/usr/include/kokkos"
grep -q 'amdhsa_kernel .*FoldRows' build/gfx90a/fold_teams.s || die "no kernel was compiled for gfx90a"
if grep -E -m 5 'atomic_(pk_)?add_f' --exclude=reduce_atomic.s build/gfx90a/*.s; then
  die "a kernel for the fixed order has a floating-point atomic"
fi
echo "hip: compiled for gfx90a, not linked or run"
