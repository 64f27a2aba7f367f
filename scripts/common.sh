# Shared by the scripts in this folder. Source it; it moves to the top of the checkout.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

# Debian 12 packages, by what they are needed for.
library_packages=(
  g++ pkg-config libeigen3-dev libtbb-dev libfmt-dev libdlpack-dev
  libsuitesparse-dev libmetis-dev libfast-float-dev nlohmann-json3-dev
  llvm-19-dev libzstd-dev zlib1g-dev libsleef-dev libxxhash-dev
  libopenvdb-dev libboost-iostreams-dev libimath-dev libpng-dev libglu1-mesa-dev libcli11-dev
)
build_packages=(cmake ninja-build ccache "${library_packages[@]}")  # pip brings its own CMake and Ninja
python_packages=(python3-dev python3-venv)
test_packages=(libgtest-dev libgmock-dev python3-meshio python3-numpy locales "${python_packages[@]}")
bench_packages=(libbenchmark-dev libmumps-seq-dev libopenblas-dev libnanoflann-dev libembree-dev)
mpi_packages=(libopenmpi-dev openmpi-bin libpetsc-real-dev)
sanitizer_packages=(clang-19 libclang-rt-19-dev)
lint_packages=(git clang-format-19 clang-22 clang-tidy-22 libomp-22-dev)

# What the checks keep for later runs, in this checkout or any other. All of it is keyed by content, and can be deleted.
cache_folder=${LACUNA_CHECKS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/lacuna-checks}

source scripts/other_systems.sh

# Where missing packages come from: apt, conda, or `user`, who is told what to install.
if grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then package_source=apt
elif [[ -n $conda_tool ]]; then package_source=conda
else package_source=user
fi
package_source=${LACUNA_PACKAGES:-$package_source}

as_root=(env)
((EUID == 0)) || as_root=(sudo env)

# Prints those of the given packages that are not installed.
missing_packages() {
  local package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || echo "$package"
  done
}

# Installs those of the given packages that are missing, saying so first.
install_missing() {
  case $package_source in
    apt) install_with_apt "$@" ;;
    conda) install_from_conda "$@" ;;
    user) ask_for_packages "$@" ;;
    *) echo "LACUNA_PACKAGES is '$package_source', which is not one of: apt conda user" >&2 && exit 2 ;;
  esac
}

install_with_apt() {
  local missing
  mapfile -t missing < <(missing_packages "$@" | sort -u)
  ((${#missing[@]} > 0)) || return 0
  echo "Installing missing packages with apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

venv=$PWD/build/venv
with_python=(-DLACUNA_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python")
with_mpi=(-DLACUNA_MPI=ON -DLACUNA_PETSC=ON)

# install_from_pypi [REQUIREMENT...]: puts those in build/venv, with all that builds and tests the Python package. The
# lock is for .ci/run, whose lint and tests both begin here.
install_from_pypi() {
  mkdir -p build
  (
    flock 9
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r tests/python/requirements.txt "$@"
  ) 9>build/venv.lock
}

build_folder=build
cores=$(nproc)  # read now, as it follows OMP_THREAD_LIMIT

# With these, ccache's keys hold no path of the checkout.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=true CCACHE_SLOPPINESS=pch_defines,time_macros

# Prints a short hash of the standard input.
digest() { sha256sum | cut -c 1-16; }

# Configures the build folder with the given CMake options. The flags are those of CI, so that both share ccache's
# objects. Warnings are errors only with Debian 12's packages, since other compilers have other warnings.
configure() {
  local options=(-DCMAKE_BUILD_TYPE=Release)
  [[ -f $build_folder/CMakeCache.txt ]] || options+=(-G Ninja)
  [[ $package_source != apt ]] || options+=(-DLACUNA_WERROR=ON)
  [[ -z ${CI:-} ]] || options+=(-DLACUNA_WERROR=ON -DLACUNA_SUITESPARSE=ON)
  if command -v ccache >/dev/null; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  cmake -S . -B "$build_folder" --log-level=WARNING "${options[@]}" "$@"
}

# Clang writes the checkout's path into a precompiled header. So ccache is given a hash of what went into it instead.
share_precompiled_headers() {
  local header
  for header in $(ninja -C "$build_folder" -t targets all | sed -n 's/\.pch: CXX_COMPILER.*/.pch/p'); do
    build --target "$header"
    (cd "$build_folder" && ninja -t deps "$header" | sed -n 's/^    //p' | xargs -d '\n' cat) |
      sed "s|$PWD||" | digest >"$build_folder/$header.sum"
  done
  export CCACHE_PCH_EXTSUM=true
}

# configure_sanitized NAME SANITIZERS [CMAKE_OPTION...]: turns to build/NAME, which Clang builds with those.
# Unless LACUNA_THOROUGH is set, it leaves out what is slowest to compile.
configure_sanitized() {
  install_missing "${build_packages[@]}" "${test_packages[@]}" "${sanitizer_packages[@]}"
  build_folder=build/$1
  # ccache hashes only the name of this list, so the name must follow the content and not the checkout.
  local ignored
  ignored=$cache_folder/ignored-$(digest <tests/sanitizers/ignored.txt).txt
  [[ -f $ignored ]] || install -D -m 644 tests/sanitizers/ignored.txt "$ignored"
  # The check of function types cannot read compiled kernels.
  local flags="-fsanitize=$2 -fno-sanitize=function -fno-sanitize-recover=all -fsanitize-ignorelist=$ignored"
  local everything=ON
  if [[ -z ${LACUNA_THOROUGH:-} ]]; then
    everything=OFF
    flags+=" -fno-sanitize=alignment,null,object-size,pointer-overflow,vptr"
  fi
  # Inline checks would swell the code, and the time to build it.
  local quickly="-O1 -gline-tables-only -fsanitize-address-outline-instrumentation -Qunused-arguments"
  configure -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DBUILD_TESTING=ON -DLACUNA_CUDA=OFF \
    -DLACUNA_EXAMPLES=$everything -DLACUNA_WIDE_DENSE_KERNELS=$everything \
    -DCMAKE_CXX_FLAGS="$flags" -DCMAKE_CXX_FLAGS_RELEASE="$quickly" "${@:3}"
  share_precompiled_headers
  # LLVM's headers poison memory that its library, which has no sanitizer, then hands out.
  export ASAN_OPTIONS=allow_user_poisoning=0:allocator_may_return_null=1:${ASAN_OPTIONS:-}
  export UBSAN_OPTIONS=print_stacktrace=1
  export LSAN_OPTIONS=suppressions=$PWD/tests/sanitizers/leaks.txt:print_suppressions=0
}

build() { cmake --build "$build_folder" --parallel "$cores" "$@"; }
