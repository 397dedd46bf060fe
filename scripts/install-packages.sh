#!/usr/bin/env bash
# Installs the Debian packages of the named groups (scripts/packages/GROUP*.txt) that are missing. On macOS it names
# those that Homebrew lacks, so it keeps to the bash 3.2 of that system.
set -euo pipefail
lists="$(dirname "$0")/packages"

packages_in() { grep -hv -e '^#' -e '^$' "$@"; }

if [[ $(uname -s) == Darwin ]]; then
  installed=$(brew list --formula -1 2>/dev/null || true)
  for group in "$@"; do
    if [[ ! -f $lists/homebrew-$group.txt ]]; then
      echo "The $group target needs Linux. On macOS there are 'make', 'make demo', 'make install' and 'make dist'." >&2
      exit 1
    fi
    lacking=$(packages_in "$lists/homebrew-$group.txt" | grep -vxF -e "${installed:-none}" | tr '\n' ' ' || true)
    [[ -n $lacking ]] || continue
    echo "Packages are missing. With Xcode's command line tools and Homebrew, run: brew install ${lacking% }" >&2
    exit 1
  done
  exit 0
fi

wanted=()
for group in "$@"; do
  mapfile -t -O "${#wanted[@]}" wanted < <(packages_in "$lists/$group"*.txt)
done

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu. If the build fails, install your system's equivalents of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi
echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
