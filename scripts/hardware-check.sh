#!/usr/bin/env bash
# Usage: hardware-check.sh PROGRAM [FLAGS...]. Runs `gpupool hardware-check`. Where PROGRAM is empty it takes the newest
# of the build and the archives in dist/ for this machine, else the gpupool on the PATH.
set -euo pipefail
program=$1
shift

if [[ -z $program ]]; then
  arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  for candidate in build/bin/gpupool dist/gpupool-*-linux-"$arch".tar.gz; do
    [[ -f $candidate && $candidate -nt $program ]] && program=$candidate
  done
fi
if [[ $program == *.tar.gz ]]; then
  unpacked=$(mktemp -d)
  trap 'rm -rf "$unpacked"' EXIT
  tar -xzf "$program" -C "$unpacked" --strip-components=1
  program="$unpacked/bin/gpupool"
fi
if ! command -v "${program:=gpupool}" >/dev/null; then
  echo "$program was not found. Run 'make', or name the program or its archive: make hardware-check GPUPOOL=PATH" >&2
  exit 2
fi
"$program" hardware-check "$@"
