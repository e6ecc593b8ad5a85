# shellcheck shell=bash
# Builds Kokkos and Kokkos Kernels once, from the distribution's Trilinos source. Needs apt.sh.

# Whether the environment (a variable, a cluster module, Spack) points at a Kokkos.
user_has_kokkos() {
  [[ -n ${Kokkos_ROOT:-}${KOKKOS_ROOT:-}${Kokkos_DIR:-} ]] && return
  local prefix prefixes
  IFS=: read -ra prefixes <<<"${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    compgen -G "$prefix/lib*/cmake/Kokkos/KokkosConfig.cmake" >/dev/null && return
  done
  return 1
}

# Prints the file that lists the backends of that Kokkos, searching in CMake's order.
user_kokkos_settings() {
  local prefix prefixes file
  IFS=: read -ra prefixes <<<"${Kokkos_ROOT:-${KOKKOS_ROOT:-}}:${Kokkos_DIR:-}:${CMAKE_PREFIX_PATH:-}"
  for prefix in "${prefixes[@]}"; do
    for file in "$prefix"/{.,lib*/cmake/Kokkos}/KokkosConfigCommon.cmake; do
      [[ -n $prefix && -e $file ]] && echo "$file" && return
    done
  done
  return 1
}

# show_kokkos_configuration CMAKE_OPTION...: a line for users to copy.
show_kokkos_configuration() {
  echo "In that Kokkos' source, configure with this line, then build and install:"
  echo "  cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_STANDARD=20" \
    "-DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_INSTALL_PREFIX=\$HOME/kokkos $*"
}

fetch_kokkos_source() {
  local source=$STREW_CACHE/source download=$STREW_CACHE/download
  [[ -d $source ]] && return
  say "downloading the distribution's Trilinos source, which holds Kokkos (about 170 MB)"
  rm -rf "$download"
  if ! { open_private_apt "$download" deb-src && private_apt "$download" source --download-only trilinos; }; then
    die "could not download it; install Kokkos yourself and set Kokkos_ROOT"
  fi
  mkdir "$download/unpacked"
  tar -xf "$download"/trilinos_*.orig.tar.* -C "$download/unpacked" --strip-components=2 \
    --wildcards --no-wildcards-match-slash '*/packages/kokkos' '*/packages/kokkos-kernels'
  mv "$download/unpacked" "$source"
  rm -rf "$download"
}

# install_from_source SOURCE PREFIX CMAKE_OPTION...
install_from_source() {
  local source=$1 prefix=$2 name=${1##*/}
  local build=$prefix/build-$name log=$prefix/$name.log
  shift 2
  {
    cmake -S "$source" -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=Release \
      -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
      -DCMAKE_CXX_FLAGS='-include cstdint' "$@" && cmake --build "$build" --target install
  } >"$log" 2>&1 || { tail -n 30 "$log" >&2; die "building $name failed; the whole log is $log"; }
  rm -rf "$build"
}

# cached_kokkos host | hip ARCHITECTURE: prints the prefix of that flavour, building it first if need be.
cached_kokkos() (
  set -e
  local options=(-DKokkos_ENABLE_SERIAL=ON) compiler=() prefix=$STREW_CACHE/kokkos-$1
  if [[ $1 == hip ]]; then
    prefix+=-$2
    options+=(-DKokkos_ENABLE_HIP=ON "-DKokkos_ARCH_$2=ON")
    compiler=(-DCMAKE_CXX_STANDARD=17 -DCMAKE_CXX_COMPILER=hipcc)
  else
    options+=(-DKokkos_ENABLE_OPENMP=ON -DCMAKE_CXX_STANDARD=20)
  fi
  mkdir -p "$STREW_CACHE"
  exec 9>"$STREW_CACHE/lock"
  flock 9 || true # some cluster file systems have no locks
  if [[ ! -e $prefix/complete ]]; then
    fetch_kokkos_source
    say "building Kokkos into $prefix (once; a minute or two)"
    rm -rf "$prefix"
    mkdir -p "$prefix"
    install_from_source "$STREW_CACHE/source/kokkos" "$prefix" "${options[@]}" "${compiler[@]}"
    install_from_source "$STREW_CACHE/source/kokkos-kernels" "$prefix" -DKokkos_ROOT="$prefix" "${compiler[@]}" \
      -DKokkosKernels_ADD_DEFAULT_ETI=OFF -DKokkosKernels_ETI_ONLY=OFF
    touch "$prefix/complete"
  fi
  echo "$prefix"
)
