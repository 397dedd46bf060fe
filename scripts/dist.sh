#!/usr/bin/env bash
# Usage: dist.sh BUILD OUT. Packs a built gpupool: a relocatable archive, its krew manifest, a .deb and checksums.
# GPUPOOL_RELEASE_URL is where the archive will be published.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

version=$("$build/bin/gpupool" version | cut -d ' ' -f 2)
os=$(uname -s | tr '[:upper:]' '[:lower:]')
arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
name="gpupool-$version-$os-$arch"

for component in program bundled; do
  cmake --install "$build" --prefix "$stage/$name" --component "$component" --strip >/dev/null
done
cp "$root/LICENSE" "$stage/$name/"
# krew refuses an archive that holds a link.
tar -C "$stage" --dereference --hard-dereference --sort=name --owner=0 --group=0 --numeric-owner \
  -czf "$out/$name.tar.gz" "$name"
made=("$name.tar.gz" gpupool.yaml)

manifest=$(<"$root/packaging/krew.yaml.in")
fill() { manifest=${manifest//"@$1@"/"$2"}; }
fill VERSION "$version"
fill OS "$os"
fill ARCH "$arch"
fill NAME "$name"
fill URL "${GPUPOOL_RELEASE_URL:-file://$out}"
fill SHA256 "$(sha256sum <"$out/$name.tar.gz" | cut -d ' ' -f 1)"
printf '%s\n' "$manifest" >"$out/gpupool.yaml"

if command -v dpkg-shlibdeps >/dev/null; then
  cpack --config "$build/CPackConfig.cmake" -B "$stage/deb" >/dev/null
  for package in "$stage"/deb/*.deb; do
    cp "$package" "$out/"
    made+=("${package##*/}")
  done
else
  echo "No .deb was made: that needs dpkg-dev." >&2
fi

(cd "$out" && sha256sum "${made[@]}" >SHA256SUMS)
printf '%s\n' "${made[@]/#/$2/}"
