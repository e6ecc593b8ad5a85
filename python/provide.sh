# shellcheck shell=bash
# Usage: bash python/provide.sh kokkos|highway
# Prints where it is in strew's cache, and puts it there first if need be. Nothing is installed.
source scripts/lib/apt.sh
source scripts/lib/kokkos.sh

if [[ $1 == kokkos ]]; then
  has_apt || die "found no Kokkos, and this system has no apt. Install Kokkos 3.4 or later with OpenMP" \
    "and position-independent code (with Spack: kokkos+openmp+pic), and set Kokkos_ROOT"
  cached_kokkos host
else
  has_apt || die "found no Highway, and this system has no apt. Install it (highway in Spack, libhwy in" \
    "conda-forge), and add its prefix to CMAKE_PREFIX_PATH"
  highway=$(unpacked_packages highway "" libhwy-dev) || die "could not download libhwy-dev; install it yourself"
  echo "$highway/usr"
fi
