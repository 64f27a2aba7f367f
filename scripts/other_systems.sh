# Where the packages come from on a system that is not Debian 12. common.sh sources this.
# shellcheck shell=bash disable=SC2154

conda_platform=linux-$(uname -m | sed s/x86_64/64/)

# For each Debian package: its packages in conda-forge, and what it is.
declare -A equivalents=(
  [g++]="gcc_$conda_platform gxx_$conda_platform|GCC 12 or later, or Clang 19 or later"
  [cmake]='cmake|CMake 3.25 or later'
  [ninja-build]='ninja|Ninja'
  [ccache]='ccache|ccache (optional)'
  [pkg-config]='pkgconf|pkg-config'
  [libeigen3-dev]='eigen|Eigen 3.4 or 5'
  [libtbb-dev]='tbb-devel|oneTBB 2021.8 or later'
  [libfmt-dev]='fmt|fmt 9 or later'
  [libdlpack-dev]='dlpack|DLPack'
  [libsuitesparse-dev]='suitesparse>=7|SuiteSparse, for AMD and COLAMD'
  [libmetis-dev]='metis|METIS 5'
  [libfast-float-dev]='fast_float|fast_float'
  [nlohmann-json3-dev]='nlohmann_json|nlohmann-json 3'
  [llvm-19-dev]='llvmdev|LLVM 19 to 22, with its static libraries'
  [libzstd-dev]='zstd|zstd'
  [zlib1g-dev]='zlib|zlib'
  [libsleef-dev]='sleef|SLEEF 3.5 or later, as a shared library'
  [libxxhash-dev]='xxhash|xxHash'
  [libopenvdb-dev]='openvdb|OpenVDB 10 or later'
  [libboost-iostreams-dev]='libboost-devel|Boost.Iostreams'
  [libimath-dev]='imath|Imath 3'
  [libpng-dev]='libpng|libpng'
  [libglu1-mesa-dev]="libglu libgl-devel|Mesa's GLU"
  [libcli11-dev]='cli11|CLI11 2.1 or later'
  [libgtest-dev]='gtest|GoogleTest'
  [libgmock-dev]='gmock|GoogleMock'
  [python3-dev]='python>=3.11|Python 3.11 or later'
  [python3-venv]="pip|Python's module venv"
  [python3-numpy]='numpy|NumPy'
  [python3-meshio]='meshio|meshio (optional)'
  [locales]="|the C library's locale sources (optional)"
)

conda_tool=$(command -v "${MAMBA_EXE:-micromamba}" mamba "${CONDA_EXE:-conda}" | head -n 1) || true
conda_folder=$cache_folder/conda
conda_limits=('llvmdev<23')  # see codegen/CMakeLists.txt

# Says what stands for the given Debian packages.
list_equivalents() {
  local package entry
  for package in "$@"; do
    entry=${equivalents[$package]:-}
    printf '  %-46s Debian: %s\n' "${entry#*|}" "$package"
  done
}

# Installs what stands for the given Debian packages, and makes the rest of the script use that environment.
install_from_conda() {
  local package names wanted=() missing=() unknown=() record=$conda_folder/lacuna-packages.txt
  [[ -n $conda_tool ]] || { echo "Packages from conda-forge need micromamba, mamba or conda in PATH" >&2 && exit 1; }
  for package in "$@"; do
    [[ -v equivalents[$package] ]] || { unknown+=("$package") && continue; }
    read -ra names <<<"${equivalents[$package]%|*}"
    wanted+=("${names[@]}")
  done
  for package in "${wanted[@]}"; do grep -qsxF "$package" "$record" || missing+=("$package"); done
  if ((${#missing[@]} > 0)); then
    echo "Installing from conda-forge into $conda_folder: ${missing[*]}"
    local action=create
    [[ ! -d $conda_folder/conda-meta ]] || action=install
    "$conda_tool" $action --yes --quiet --prefix "$conda_folder" --override-channels --channel conda-forge \
      "${wanted[@]}" "${conda_limits[@]}"
    printf '%s\n' "${missing[@]}" >>"$record"
  fi
  ((${#unknown[@]} == 0)) || echo "This also needs your system's equivalents of these Debian packages: ${unknown[*]}"
  local compilers
  compilers=$conda_folder/bin/$(uname -m)-conda-linux-gnu
  export PATH=$conda_folder/bin:$PATH CC=$compilers-gcc CXX=$compilers-g++ CMAKE_PREFIX_PATH=$conda_folder
  export PKG_CONFIG=$conda_folder/bin/pkgconf LDFLAGS=-Wl,-rpath,$conda_folder/lib,-rpath-link,$conda_folder/lib
}

# The user may have installed them in any way, so the script goes on, and CMake names what it cannot find.
ask_for_packages() {
  local packages=("$@")
  if command -v dpkg-query >/dev/null; then mapfile -t packages < <(missing_packages "$@"); fi
  ((${#packages[@]} > 0)) || return 0
  echo "Lacuna needs these, with their headers. Install them, or put micromamba, mamba or conda in PATH, and this script"
  echo "will get them from conda-forge."
  list_equivalents "${packages[@]}"
  ! command -v apt-get >/dev/null || echo "Your system may have them all: sudo apt-get install ${packages[*]}"
}
