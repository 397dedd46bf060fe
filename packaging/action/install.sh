#!/usr/bin/env bash
# Puts gpupool on the job's PATH, unless it is there: the released archive of the version that this action is of.
set -euo pipefail
command -v gpupool >/dev/null && exit 0

version=$(sed -n 's/^project(gpupool VERSION \([^ ]*\).*/\1/p' "$(dirname "$0")/../../CMakeLists.txt")
case "$RUNNER_OS $RUNNER_ARCH" in
  "Linux X64") platform=linux-amd64 ;;
  "Linux ARM64") platform=linux-arm64 ;;
  "macOS X64") platform=darwin-amd64 ;;
  "macOS ARM64") platform=darwin-arm64 ;;
  *)
    echo "::error::gpupool has no build for $RUNNER_OS on $RUNNER_ARCH. Use a Linux or macOS runner."
    exit 3
    ;;
esac
name="gpupool-$version-$platform"
release="$GITHUB_SERVER_URL/${ACTION_REPOSITORY:-$GITHUB_REPOSITORY}/releases/download/v$version"

cd "$(mktemp -d "$RUNNER_TEMP/gpupool.XXXXXX")"
for file in "$name.tar.gz" SHA256SUMS; do
  curl --fail --silent --show-error --location --retry 3 --max-time 300 --output "$file" "$release/$file" && continue
  echo "::error::$release/$file could not be fetched. Use the action at a released tag, or put gpupool on the PATH first."
  exit 3
done
if command -v sha256sum >/dev/null; then sum=$(sha256sum "$name.tar.gz"); else sum=$(shasum -a 256 "$name.tar.gz"); fi
if ! grep -qxF "$sum" SHA256SUMS; then
  echo "::error::$name.tar.gz does not match the release's checksum, and was not unpacked. Run the job again."
  exit 3
fi
tar -xzf "$name.tar.gz"
echo "$PWD/$name/bin" >>"$GITHUB_PATH"
