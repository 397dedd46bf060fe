#!/usr/bin/env bash
# Lints the scripts that we ship and the workflows.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="${GPUPOOL_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/gpupool/test-tools}/bin:$PATH"

shellcheck packaging/gpupool-render packaging/kubectl_complete-gpupool
if command -v actionlint >/dev/null || [[ ${CI:-} == true ]]; then
  actionlint .github/workflows/*.yaml
else
  echo "actionlint is not installed, so the workflows were not checked." >&2
fi
