#!/usr/bin/env bash
# Usage: bundle-darwin.sh PREFIX. Gives the gpupool installed in PREFIX the Homebrew libraries that it loads, and their
# licences. dylibbundler signs each file again, without which Apple silicon would not run it.
set -euo pipefail
prefix=$1
homebrew=$(brew --prefix)
dylibbundler --fix-file "$prefix/bin/gpupool" --bundle-deps --create-dir --dest-dir "$prefix/lib/gpupool" \
  --install-path @executable_path/../lib/gpupool/ --search-path "$homebrew/lib" </dev/null >/dev/null

libraries=(cli11 fmt libmicrohttpd libyaml nlohmann-json prometheus-cpp protozero re2 simdjson utf8proc)
for formula in "${libraries[@]}" $(brew deps --union "${libraries[@]}"); do
  for licence in "$homebrew/opt/$formula"/{LICEN[CS]E,License,COPYING}*; do
    [[ -f $licence ]] || continue
    mkdir -p "$prefix/share/doc/gpupool/third-party/$formula"
    cp "$licence" "$prefix/share/doc/gpupool/third-party/$formula/"
  done
done
