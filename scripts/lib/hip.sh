# shellcheck shell=bash
# Which AMD card to build Kokkos for. Needs apt.sh and kokkos.sh.

# A card's target, Kokkos' name for it, and the first Kokkos that has that name.
AMD_CARDS='
gfx900  VEGA900     3.4
gfx906  VEGA906     3.4
gfx908  VEGA908     3.4
gfx90a  AMD_GFX90A  4.2.00
gfx940  AMD_GFX940  4.2.01
gfx942  AMD_GFX942  4.2.00
gfx950  AMD_GFX950  5.1.0
gfx1030 AMD_GFX1030 4.2.00
gfx1100 AMD_GFX1100 4.2.00
gfx1103 AMD_GFX1103 4.5.00
gfx1201 AMD_GFX1201 5.0.0'
DISTRIBUTION_KOKKOS=3.4

# Prints the target of this machine's cards, such as gfx908. Stops if there are none or they differ.
find_amd_card() {
  local cards names
  # The CPU is listed too, as gfx000.
  mapfile -t cards < <(rocm_agent_enumerator 2>/dev/null | grep -oE '^gfx[0-9a-f]+' | grep -vx gfx000 | sort -u)
  names=$(awk -v k=$DISTRIBUTION_KOKKOS '$3 == k { printf "%s%s (%s)", comma, $2, $1; comma = ", " }' <<<"$AMD_CARDS")
  ((${#cards[@]} > 0)) || die "rocm_agent_enumerator finds no AMD card, or is not on the PATH." \
    "Name the card in STREW_HIP_ARCH: $names. For a later card, set Kokkos_ROOT to your own Kokkos."
  ((${#cards[@]} == 1)) || die "this machine has different cards (${cards[*]}), and a build serves one kind." \
    "Name it in STREW_HIP_ARCH, as in STREW_HIP_ARCH=${cards[0]}."
  echo "${cards[0]}"
}

# Prints Kokkos' name of the card, or stops if the distribution's Kokkos cannot be built for it.
hip_architecture() {
  local card=${STREW_HIP_ARCH:-} target arch kokkos
  [[ -n $card ]] || card=$(find_amd_card) || exit
  read -r target arch kokkos < <(awk -v c="$card" 'NF && ($1 == c || $2 == c)' <<<"$AMD_CARDS") ||
    die "the Kokkos $DISTRIBUTION_KOKKOS that this script builds does not know $card. Look for its" \
      "Kokkos_ARCH_* flag in cmake/kokkos_arch.cmake of the latest Kokkos, build that, and set Kokkos_ROOT."
  if [[ $kokkos != "$DISTRIBUTION_KOKKOS" ]]; then
    say "the Kokkos $DISTRIBUTION_KOKKOS that this script builds does not know $target."
    {
      echo "That card needs Kokkos $kokkos or later, built with Kokkos_ARCH_$arch."
      [[ $target != gfx942 ]] || echo "For an MI300A, take Kokkos 4.5.00 or later and Kokkos_ARCH_AMD_GFX942_APU."
      show_kokkos_configuration -DCMAKE_CXX_COMPILER=hipcc -DKokkos_ENABLE_HIP=ON "-DKokkos_ARCH_$arch=ON"
      echo "Then set Kokkos_ROOT to where it is installed, and run this again."
    } >&2
    exit 1
  fi
  say "building for $target ($arch)"
  echo "$arch"
}
