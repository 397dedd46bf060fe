#!/usr/bin/env bash
# fuzz.sh SECONDS [TARGET...] builds the fuzzers of fuzz/ with ASan and UBSan, and runs each for that long.
# What they learn stays in build/fuzz/corpus, and an input that fails in build/fuzz/findings.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=$1
shift
targets=("$@")
if [ ${#targets[@]} -eq 0 ]; then
  for source in fuzz/*.cpp; do targets+=("$(basename "$source" .cpp)"); done
fi

# Optimised, unlike the sanitized tests: a fuzzer runs for longer than it takes to build.
cmake --preset sanitize -B build/fuzz -DGPUPOOL_FUZZ=ON -DCMAKE_CXX_FLAGS=-fsanitize=fuzzer-no-link \
  -DCMAKE_CXX_FLAGS_RELEASE="-O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all" >/dev/null
cmake --build build/fuzz --target "${targets[@]/#/fuzz_}"

failed=0
for target in "${targets[@]}"; do
  corpus=build/fuzz/corpus/$target
  mkdir -p "$corpus" build/fuzz/findings
  case $target in
    documents | splicing | objects) cp tests/fixtures/{formats,workloads,kube}/* fuzz/seeds/documents.* "$corpus" ;;
    *) cp fuzz/seeds/"$target".* "$corpus" 2>/dev/null || true ;;
  esac
  if "build/fuzz/bin/fuzz_$target" -max_total_time="$seconds" -timeout=60 -max_len=8192 \
    -artifact_prefix="build/fuzz/findings/$target-" "$corpus" 2>"build/fuzz/$target.log"; then
    echo "$target: $(tail -n 1 "build/fuzz/$target.log")"
  else
    echo "$target: failed; see build/fuzz/$target.log"
    failed=1
  fi
done
exit $failed
