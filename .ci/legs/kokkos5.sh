# shellcheck shell=bash
# The whole product on the Kokkos 5 of Debian unstable, which locks where Kokkos 3.4 does not. Its
# libraries need a newer C library than the system's, so the programs load one from beside them.
source .ci/common.sh

use_compiler_cache
STREW_TARGET=strew_core scripts/setup mpi -DSTREW_WERROR=ON # for the packages
tree=$(debian_kokkos) || skip "the Kokkos of Debian unstable could not be downloaded"
system=$(unpacked_packages runtime trixie libc6 libstdc++6 libgomp1 libgcc-s1) ||
  skip "the C library of Debian 13 could not be downloaded"
folder=usr/lib/$(g++ -print-multiarch)
loader=$(echo "$system/$folder"/ld-linux-*.so.?)
libraries=$system/$folder:$tree/$folder

cmake --preset mpi -B build/kokkos5 -DKokkos_DIR="$PWD/.ci/kokkos5" -DKOKKOS_TREE="$tree" -DSTREW_WERROR=ON \
  -DCMAKE_DISABLE_FIND_PACKAGE_KokkosKernels=ON \
  -DCMAKE_EXE_LINKER_FLAGS="-Wl,--dynamic-linker=$loader,--disable-new-dtags,-rpath=$libraries"
cmake --build build/kokkos5 --parallel "$(nproc)"
build/kokkos5/bin/strew info | grep '^kokkos: [5-9]' || die "the command is not on Kokkos 5"
run_ctest build/kokkos5 -R '^(operators\.(threads5|mi300\.(Tools|Views))|command|inputs|apps|programs)'
run_ctest build/kokkos5 -R '^mpi\.(command|plans3|threads|programs)' -E "^$(only_if_named mpi.programs)" --parallel 1

use_pytorch || skip "there is no micromamba to install PyTorch with, so the Python module was left out"
rm -rf build/kokkos5_module
install_module kokkos5_python "$PWD/.ci/kokkos5" -Ccmake.define.KOKKOS_TREE="$tree" --target build/kokkos5_module
# The tests start further interpreters, which must go through the same loader.
python=$STREW_CACHE/pytorch/bin/python-for-kokkos5
cat >"$python" <<EOF
#!/bin/sh
exec "$loader" --library-path "$STREW_CACHE/pytorch/lib:$libraries" --argv0 "$python" "$(command -v python)" "\$@"
EOF
chmod +x "$python"
PYTHONPATH=$PWD/build/kokkos5_module:tests/conformance:tests/python "$python" -m unittest \
  arrays_test threads_test torch_scatter_test
