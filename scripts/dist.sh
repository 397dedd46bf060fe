#!/usr/bin/env bash
# Usage: dist.sh BUILD OUT. Packs a built gpupool as an archive that runs from anywhere and, where it was built on
# Debian for that machine, as a .deb. Then lists all that OUT holds of this version.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
mkdir -p "$2"
out=$(cd "$2" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

declare version os arch triplet sysroot
# shellcheck source=/dev/null
source "$build/target.env"
name="gpupool-$version-$os-$arch"

cmake --install "$build" --prefix "$stage/$name" --component program --strip >/dev/null
"$scripts/bundle-$os.sh" "$stage/$name" "$triplet" "$sysroot"
cp "$scripts/../LICENSE" "$stage/$name/"
# krew refuses an archive that holds a link. Homebrew calls GNU's tar gtar.
"$(command -v gtar || echo tar)" -C "$stage" --dereference --hard-dereference --sort=name --owner=0 --group=0 \
  --numeric-owner -czf "$stage/$name.tar.gz" "$name"
mv "$stage/$name.tar.gz" "$out/"

if [[ $os == linux && -z $sysroot ]]; then
  if command -v dpkg-shlibdeps >/dev/null; then
    cpack --config "$build/CPackConfig.cmake" -B "$stage/deb" >/dev/null
    mv "$stage"/deb/*.deb "$out/"
  else
    echo "No .deb was made: that needs dpkg-dev." >&2
  fi
fi

"$scripts/index-release.sh" "$2" "$version"
