#!/usr/bin/env bash
# Usage: bundle-linux.sh PREFIX TRIPLET [SYSROOT]. Gives the gpupool installed in PREFIX every library that it loads,
# but for the C library, and their licences. Nothing is run, so the program may be for another architecture.
set -euo pipefail
prefix=$1
triplet=$2
sysroot=${3:-}
licences="$prefix/share/doc/gpupool/third-party"
mkdir -p "$prefix/lib/gpupool/runtime" "$licences"

path_of() {
  for folder in "usr/lib/$triplet" "lib/$triplet" usr/local/lib usr/lib64 usr/lib; do
    [[ -f $sysroot/$folder/$1 ]] && echo "$sysroot/$folder/$1" && return
  done
  echo "The program needs $1, which is in none of the library folders of ${sysroot:-/}." >&2
  return 1
}

copy_licence_of() {
  local list package
  list=$(grep -lsxF -e "/usr/lib/$triplet/$1" -e "/lib/$triplet/$1" "$sysroot"/var/lib/dpkg/info/*.list || true)
  package=$(basename "${list%%$'\n'*}" .list)
  package=${package%:*}
  if [[ -f $sysroot/usr/share/doc/$package/copyright ]]; then
    cp "$sysroot/usr/share/doc/$package/copyright" "$licences/$package.txt"
  else
    echo "No licence was found for $1. Add it to the archive before you pass that on." >&2
  fi
}

bundle_what_is_needed_by() {
  local name copy source
  for name in $(patchelf --print-needed "$1"); do
    case $name in
      ld-linux*.so.* | lib[cm].so.* | libdl.so.* | libpthread.so.* | libresolv.so.* | librt.so.*) continue ;;
      libstdc++.so.* | libgcc_s.so.*) copy="$prefix/lib/gpupool/runtime/$name" ;;
      *) copy="$prefix/lib/gpupool/$name" ;;
    esac
    [[ ! -e $copy ]] || continue
    source=$(path_of "$name")
    install -m 644 "$source" "$copy"
    # shellcheck disable=SC2016 # the loader expands it
    patchelf --set-rpath '$ORIGIN' "$copy"
    copy_licence_of "$name"
    bundle_what_is_needed_by "$copy"
  done
}

bundle_what_is_needed_by "$prefix/bin/gpupool"
# The machine's own C++ runtime comes before ours. Debian's needs glibc 2.36, where all the rest runs on 2.34, and
# NVIDIA's libraries, which share it with us, may need a newer one.
patchelf --set-rpath "\$ORIGIN/../lib/gpupool:/usr/lib/$triplet:/usr/lib64:\$ORIGIN/../lib/gpupool/runtime" \
  "$prefix/bin/gpupool"
