# shellcheck shell=bash
# Which Kokkos an NVIDIA card and a CUDA toolkit need. Needs apt.sh and kokkos.sh.

# Compute capability, Kokkos' name for it, the first Kokkos that has that name, and the first CUDA.
# Every card needs at least CUDA 12.0 (for C++20) and Kokkos 4.1 (for C++20 and device lambdas).
NVIDIA_CARDS='
5.0  MAXWELL50    4.1.00 12.0
5.2  MAXWELL52    4.1.00 12.0
5.3  MAXWELL53    4.1.00 12.0
6.0  PASCAL60     4.1.00 12.0
6.1  PASCAL61     4.1.00 12.0
7.0  VOLTA70      4.1.00 12.0
7.2  VOLTA72      4.1.00 12.0
7.5  TURING75     4.1.00 12.0
8.0  AMPERE80     4.1.00 12.0
8.6  AMPERE86     4.1.00 12.0
8.7  AMPERE87     4.7.00 12.0
8.9  ADA89        4.1.00 12.0
9.0  HOPPER90     4.1.00 12.0
10.0 BLACKWELL100 4.6.01 12.8
10.3 BLACKWELL103 5.1.0  12.9
12.0 BLACKWELL120 4.6.01 12.8'

later_version() { printf '%s\n' "$@" | sort -V | tail -n 1; }
is_older() { [[ $(later_version "$1" "$2") != "$1" ]]; }

# first_kokkos_for_toolkit CUDA
first_kokkos_for_toolkit() {
  if is_older "$1" 13.0; then
    echo 4.1.00
  elif is_older "$1" 13.1; then
    echo 4.7.01
  else
    echo 5.0.2
  fi
}

# advise_on_nvidia_card CAPABILITY [CUDA]: an empty capability means that no card was found.
advise_on_nvidia_card() {
  local capability=$1 toolkit=$2 arch kokkos first_toolkit
  read -r _ arch kokkos first_toolkit < <(awk -v c="$capability" 'NF && $1 "" == c' <<<"$NVIDIA_CARDS") ||
    { arch='<ARCH>' kokkos=4.1.00 first_toolkit=12.0; }

  if [[ -z $capability ]]; then
    echo "nvidia-smi finds no card. Run this where the card is, or take <ARCH> from these:"
    awk 'NF { printf "  compute capability %-4s  %-12s  Kokkos %-6s  CUDA %s\n", $1, $2, $3, $4 }' <<<"$NVIDIA_CARDS"
  elif is_older "$capability" 5.0; then
    echo "The card has compute capability $capability, but CUDA 12 needs 5.0, and strew needs CUDA 12."
    return
  elif [[ $arch == '<ARCH>' ]]; then
    echo "The card has compute capability $capability, which this script does not know. Look for <ARCH>"
    echo "in cmake/kokkos_arch.cmake of the latest Kokkos; it may need later versions than these."
  else
    echo "The card has compute capability $capability."
  fi

  if [[ -z $toolkit ]]; then
    echo "There is no nvcc on the PATH. Install CUDA $first_toolkit or later, or load its module."
  elif is_older "$toolkit" "$first_toolkit"; then
    local purpose="this card"
    [[ $first_toolkit != 12.0 ]] || purpose=C++20
    echo "CUDA $toolkit is too old for $purpose. Install CUDA $first_toolkit or later."
    toolkit=
  elif [[ -n $capability ]] && is_older "$capability" 7.5 && ! is_older "$toolkit" 13.0; then
    echo "CUDA $toolkit no longer compiles for this card. Install CUDA 12."
    toolkit=$first_toolkit
  fi

  if [[ -n $toolkit ]]; then
    kokkos=$(later_version "$kokkos" "$(first_kokkos_for_toolkit "$toolkit")")
    echo "With CUDA $toolkit it needs Kokkos $kokkos or later, built with Kokkos_ARCH_$arch."
  else
    echo "With CUDA 12 it needs Kokkos $kokkos or later, built with Kokkos_ARCH_$arch."
    echo "CUDA 13 needs at least Kokkos $(later_version "$kokkos" "$(first_kokkos_for_toolkit 13.0)")."
  fi
  show_kokkos_configuration -DKokkos_ENABLE_CUDA=ON "-DKokkos_ARCH_$arch=ON"
}

# stop_for_cuda_kokkos REASON: says which Kokkos this machine needs, and exits.
stop_for_cuda_kokkos() {
  local capabilities capability toolkit
  mapfile -t capabilities < <(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    grep -xE '[0-9]+\.[0-9]+' | sort -uV)
  toolkit=$(nvcc --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\),.*/\1/p') || true
  say "$1"
  {
    ((${#capabilities[@]} < 2)) || echo "The cards differ, and one Kokkos serves one kind. Choose one:"
    for capability in "${capabilities[@]:-}"; do advise_on_nvidia_card "$capability" "$toolkit"; done
    echo "Then set Kokkos_ROOT to where it is installed, and run this again."
  } >&2
  exit 1
}

# Stops unless the environment points at a Kokkos, and also if that Kokkos was built without CUDA.
require_cuda_kokkos() {
  user_has_kokkos || stop_for_cuda_kokkos "the cuda preset needs your own Kokkos with CUDA, and none was found."
  local settings
  settings=$(user_kokkos_settings) || return 0
  grep -qiE '^set\(Kokkos_DEVICES .*CUDA' "$settings" ||
    stop_for_cuda_kokkos "the Kokkos in $(dirname "$settings") was built without CUDA."
}
