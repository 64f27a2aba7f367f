# Debian packages that cannot be installed beside the machine's own. Source it after common.sh.
# shellcheck shell=bash

# private_apt FOLDER ARCHITECTURE ARGUMENT...: runs apt-get as on a system with nothing installed, whose state is in FOLDER.
private_apt() {
  mkdir -p "$1"/{lists,archives}/partial
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' 'Identifier: Packages' | sort -u |
    sed 's/.*/deb &\ndeb-src &/' >"$1/sources.list"
  apt-get -qq -o APT::Architecture="$2" -o APT::Architectures="$2" -o Dir::State="$1" -o Dir::State::status=/dev/null \
    -o Dir::Cache="$1" -o Dir::Etc::SourceList="$1/sources.list" -o Dir::Etc::SourceParts=/dev/null \
    -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true "${@:3}"
}

# unpack_packages ROOT ARCHITECTURE PACKAGE...: unpacks those packages and all that they need into the folder ROOT.
# It installs nothing, and runs none of their scripts.
unpack_packages() {
  local root=$1 architecture=$2 mark file
  shift 2
  mark=$root/.unpacked-$(digest <<<"$architecture $*")
  [[ ! -f $mark ]] || return 0
  echo "Unpacking into $root, for $architecture: $*"
  rm -rf "$root"
  private_apt "$root/.apt" "$architecture" update
  private_apt "$root/.apt" "$architecture" install --yes --download-only --no-install-recommends "$@"
  for file in "$root"/.apt/archives/*.deb; do dpkg-deb --extract "$file" "$root" && rm "$file"; done
  # An absolute link would lead out of the root.
  while read -r file; do
    ln --symbolic --force --no-dereference --relative "$root$(readlink "$file")" "$file"
  done < <(find "$root" -lname '/*')
  touch "$mark"
}

# build_from_source ROOT NAME [CMAKE_OPTION...]: builds Debian's source package NAME, and installs it in ROOT/usr.
build_from_source() {
  local root=$1 name=$2 work=$1/.source-$2
  [[ ! -f $root/.built-$name ]] || return 0
  echo "Building $name into $root"
  rm -rf "$work"
  mkdir "$work"
  (cd "$work" && private_apt "$root/.apt" "$(dpkg --print-architecture)" source "$name" >/dev/null)
  cmake -S "$work/$name"-*/ -B "$work/build" -G Ninja --log-level=ERROR -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_PREFIX="$root/usr" -DCMAKE_INSTALL_MESSAGE=NEVER -DBUILD_SHARED_LIBS=ON "${@:3}"
  cmake --build "$work/build" --target install
  rm -rf "$work"
  touch "$root/.built-$name"
}
