#!/usr/bin/env bash
# Usage: sysroot.sh ARCH FOLDER PACKAGE... Unpacks Debian's packages for ARCH, and all that they need, into FOLDER.
# Nothing is installed: libsimdjson-dev:arm64 would remove the native package. apt reads this machine's sources, keeps
# its state in FOLDER.apt, and needs no root.
set -euo pipefail
arch=$1
root=$(realpath -m "$2")
shift 2
record="$root/.gpupool-packages"
[[ -f $record && $(<"$record") == "$arch $*" ]] && exit 0
if [[ -e $root && ! -f $record ]]; then
  echo "$root holds something else. Remove it, or name another folder." >&2
  exit 1
fi

state="$root.apt"
mkdir -p "$state/lists/partial" "$state/archives/partial"
: >"$state/status"
apt=(apt-get -qq -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o "APT::Sandbox::User=$(id -un)"
  -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
echo "Unpacking Debian's $arch packages into $root: $*" >&2
if ! "${apt[@]}" update || ! "${apt[@]}" install --download-only --yes --no-install-recommends "$@"; then
  echo "apt could not get those for $arch. Ubuntu keeps other architectures on another host: use Debian 12." >&2
  exit 1
fi

unpacked="$state/root"
rm -rf "$unpacked"
mkdir -p "$unpacked/var/lib/dpkg/info"
for package in "$state"/archives/*.deb; do
  # The lists are where dpkg keeps them, so that a library's licence is found as on an installed system.
  dpkg-deb --vextract "$package" "$unpacked" | sed 's/^\.//' \
    >"$unpacked/var/lib/dpkg/info/$(dpkg-deb --field "$package" Package).list"
done
# An absolute link would lead to this machine's own libraries.
find "$unpacked" -lname '/*' -print0 | while read -r -d '' link; do
  ln --symbolic --force --no-dereference --relative "$unpacked$(readlink "$link")" "$link"
done
echo "$arch $*" >"$unpacked/${record##*/}"
rm -rf "$root"
mv "$unpacked" "$root"
rm -rf "$state"
