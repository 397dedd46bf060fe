#!/usr/bin/env bash
# clang-format, shellcheck, tsc, eslint and clang-tidy over the sources and tests. Needs a configured build with tests.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files -z '*.cpp' '*.hpp' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck

# A Node.js that is not Debian's does not look among Debian's modules.
export NODE_PATH=/usr/share/nodejs
tsc --project src/web
eslint --format unix --max-warnings 0 src/web/data

# The build has one translation unit a folder, so the standard headers are parsed once a folder, not once a file.
# libstdc++ 12 calls a function that it has deprecated itself.
tidy="${GPUPOOL_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/gpupool/test-tools}-tidy/bin/clang-tidy"
jq -r '.[].file' build/compile_commands.json | sort -u |
  xargs -d '\n' -P "$(getconf _NPROCESSORS_ONLN)" -n 1 \
    "$tidy" -p build --quiet --config-file=.clang-tidy --extra-arg=-Wno-{unknown-warning-option,deprecated-declarations} \
    2> >(grep -v ' generated\.$' >&2)
