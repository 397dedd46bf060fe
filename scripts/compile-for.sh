#!/usr/bin/env bash
# Usage: compile-for.sh libc++|darwin BUILD. Compiles the sources of a configured build as a Mac would, and links
# nothing: Debian's C++ libraries are built on libstdc++.
#   libc++  all of them, with the clang and libc++ of Xcode 16.3, on Linux's C headers
#   darwin  the program, for Apple silicon, on the macOS headers that zig carries
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$2" && pwd)
work="$build/compiled-for-$1"
mkdir -p "$work"
# zig leaves objects where it runs.
cd "$work"

if [[ $1 == libc++ ]]; then
  # Unpacked, since installing it would remove any other version.
  "$scripts/sysroot.sh" "$(dpkg --print-architecture)" "$work/root" libc++-19-dev libc++abi-19-dev
  compiler=(clang++-19 -fsyntax-only -nostdinc++ -isystem "$work/root/usr/lib/llvm-19/include/c++/v1")
  units=.
else
  # The libraries' headers without glibc's, which share their folder.
  mkdir -p "$work/include"
  grep -e '-dev$' "$scripts/packages/build.txt" | xargs dpkg --listfiles |
    grep -E '^/usr/include/([^/]+-linux-gnu/)?[^/]+$' | sort -u | xargs ln -sf -t "$work/include"
  zig="${GPUPOOL_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/gpupool/test-tools}-zig/bin/zig"
  compiler=("$zig" c++ -target aarch64-macos -c -g0 -O0 -o /dev/null -isystem "$work/include")
  units='/src/CMakeFiles/'
fi

# Each line is one unit's flags and file.
jq -r --arg units "$units" '.[] | select(.file | test($units)) |
    [.command | scan(" (-[ID](?:\"[^\"]*\"|\\S)+)")[0] | select(test("^-I/usr|LINUX_CALLS") | not)] + [.file | @sh] |
    join(" ")' "$build/compile_commands.json" |
  xargs -L 1 -P "$(getconf _NPROCESSORS_ONLN)" "${compiler[@]}" -std=c++20 -Wall -Wextra -Werror \
    -Wno-missing-field-initializers
