# shellcheck shell=bash
# A copy of each application's folder builds on an install. An application is killed 200 times.
source .ci/common.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

scripts/setup openmp
cmake --install build/openmp --prefix "$work/installed" >/dev/null
for name in embed gcn fem pic md; do try_copied_application $name "$work" "$work/installed"; done

STREW_KILLS=200 run_ctest build/openmp -R programs.apps.framework
