#!/usr/bin/env bash
# clang-format, shellcheck and clang-tidy over the sources and the tests. Needs a configured build with tests.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z '*.cpp' '*.hpp' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck

# The build has one translation unit a folder, so the standard headers are parsed once a folder, not once a file.
jq -r '.[].file' build/compile_commands.json | sort -u |
  xargs -d '\n' -P "$(getconf _NPROCESSORS_ONLN)" -n 1 \
    clang-tidy -p build --quiet --config-file=.clang-tidy --extra-arg=-Wno-unknown-warning-option \
    2> >(grep -v ' generated\.$' >&2)
