# shellcheck shell=bash
# Debian and Ubuntu packages: installing them, and fetching others without touching the system.

STREW_CACHE=${STREW_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/strew}

say() { printf 'strew: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

# install_packages PACKAGE...: installs those that are missing, and says so first.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || 
      die "ask an administrator to install ${missing[*]}; if modules provide them, set STREW_NO_INSTALL=1"
    as_root=(sudo)
  fi
  say "installing with apt-get: ${missing[*]}"
  (
    flock 8 || true # make a concurrent set-up wait; apt would refuse it
    "${as_root[@]}" apt-get update -qq || say "some package lists are stale; trying anyway"
    for package in "${missing[@]}"; do
      [[ -n $(apt-cache policy "$package") ]] || die "apt has no $package here. Debian 12, Ubuntu 24.04 and" \
        "later releases have all that strew needs; elsewhere, see docs/installing.md"
    done
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  ) 8</etc/apt
}

# Prints "ADDRESS SUITE COMPONENT" of the distribution's archive that serves HDF5, and so Trilinos.
distribution_archive() {
  local codename
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  apt-cache madison libhdf5-dev | awk -F'|' -v codename="$codename" '
    { split($3, source, " "); split(source[2], place, "/"); found = source[1] " " place[1] " " place[2] }
    place[1] == codename { exit }
    END { print found }'
}

# private_apt FOLDER ARGUMENT...: apt-get with FOLDER/sources.list, and all its state in FOLDER.
private_apt() {
  local folder=$1
  shift
  mkdir -p "$folder"/{lists/partial,cache/archives/partial,parts}
  (cd "$folder" && apt-get -qq -o "Dir::Etc::SourceList=$folder/sources.list" \
    -o "Dir::Etc::SourceParts=$folder/parts" -o "Dir::State::Lists=$folder/lists" \
    -o "Dir::Cache=$folder/cache" -o "APT::Sandbox::User=$(id -un)" "$@")
}

# open_private_apt FOLDER TYPE [SUITE]: reads the lists of TYPE (deb or deb-src) into FOLDER.
open_private_apt() {
  local folder=$1 type=$2 address suite component keyrings
  read -r address suite component < <(
    exec 8</etc/apt
    flock 8 || true # the lists may be changing
    [[ -n $(distribution_archive) ]] || ((EUID != 0)) || apt-get update -qq >&2
    distribution_archive
  )
  [[ -n $component ]] || { say "apt knows no archive; run 'apt-get update' first"; return 1; }
  keyrings=$(find /usr/share/keyrings -name 'debian-archive-keyring.gpg' \
    -o -name 'ubuntu-archive-keyring.gpg' | paste -sd,)
  mkdir -p "$folder"
  echo "$type [signed-by=$keyrings] $address ${3:-$suite} $component" >"$folder/sources.list"
  private_apt "$folder" update
}

# unpacked_packages NAME SUITE PACKAGE...: prints the folder of the cache that the packages are
# unpacked in. Nothing is installed. An empty SUITE is the system's own.
unpacked_packages() {
  local folder=$STREW_CACHE/packages-$1 package
  if [[ ! -d $folder/root ]]; then
    rm -rf "$folder"
    { open_private_apt "$folder" deb "$2" && private_apt "$folder" download "${@:3}"; } >&2 || return
    for package in "$folder"/*.deb; do dpkg -x "$package" "$folder/partial" || return; done
    mv "$folder/partial" "$folder/root"
  fi
  echo "$folder/root"
}
