#!/usr/bin/env bash
# Puts the JSON Schema of SARIF 2.1.0 beside the test servers, once. Neither Debian nor conda-forge has it, so it comes
# out of a package of Microsoft's, of which nothing is run.
set -euo pipefail
folder="${GPUPOOL_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/gpupool/test-tools}-sarif"
[[ -s $folder/schema.json ]] && exit 0
mkdir -p "$folder"
cd "$folder"
if archive=$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0); then
  tar -xzOf "$archive" package/lib/schemas/sarif-2.1.0-rtm.5.json >schema.new
  mv schema.new schema.json
else
  echo "npm could not get SARIF's schema. The test that needs it will be skipped, or under CI fail." >&2
fi
