#!/usr/bin/env bash
# Usage: index-release.sh FOLDER VERSION. Writes the krew manifest and the checksums of the packages in FOLDER, and
# names them. GPUPOOL_RELEASE_URL is where they will be published.
set -euo pipefail
shopt -s nullglob
version=$2
manifest=$(<"$(dirname "$0")/../packaging/krew.yaml.in")
cd "$1"
archives=("gpupool-$version"-*.tar.gz)
if ((${#archives[@]} == 0)); then
  echo "$1 holds no archive of version $version. Is that the version in CMakeLists.txt?" >&2
  exit 1
fi
checksums() { if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

{
  printf '%s\n' "${manifest//@VERSION@/$version}"
  for archive in "${archives[@]}"; do
    name=${archive%.tar.gz}
    platform=${name#"gpupool-$version-"}
    cat <<PLATFORM
    - selector:
        matchLabels: {os: ${platform%-*}, arch: ${platform#*-}}
      uri: "${GPUPOOL_RELEASE_URL:-file://$PWD}/$archive"
      sha256: "$(checksums "$archive" | cut -d ' ' -f 1)"
      bin: bin/kubectl-gpupool
      files:
$(for part in bin lib share LICENSE; do echo "        - {from: $name/$part, to: .}"; done)
PLATFORM
  done
} >gpupool.yaml

made=("${archives[@]}" "gpupool_$version"_*.deb gpupool.yaml)
checksums "${made[@]}" >SHA256SUMS
for file in "${made[@]}"; do echo "$1/$file"; done
