#!/usr/bin/env bash
# Installs the programs that tests run (scripts/packages/conda-*.txt) from conda-forge, once, outside the checkout.
# The tests look in the same folder: GPUPOOL_TEST_TOOLS, else gpupool/test-tools in the user's cache.
# With a NAME, installs packages/NAME.conda.txt into FOLDER-NAME: for programs that cannot share one folder.
set -euo pipefail
prefix=${GPUPOOL_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/gpupool/test-tools}
lists=("$(dirname "$0")"/packages/conda-*.txt)
if (($# > 0)); then
  prefix+="-$1"
  lists=("$(dirname "$0")/packages/$1.conda.txt")
fi
record="$prefix/gpupool-packages.txt"
mapfile -t wanted < <(grep -hv -e '^#' -e '^$' "${lists[@]}" | sort -u)
((${#wanted[@]} > 0)) || exit 2

all_installed() {
  for package in "${wanted[@]}"; do grep -qsxF -- "$package" "$record" || return 1; done
}
all_installed && exit 0

# Tests that lack a program say so and are skipped, which must not pass for success in CI.
give_up() {
  echo "$1" >&2
  [[ ${CI:-} != true ]] || exit 1
  echo "Tests that need them will be skipped." >&2
  exit 0
}

# Shell set-up makes these names functions, which a script does not inherit, and exports the paths.
installer=$(type -P micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | head -n 1 || true)
[[ -n $installer ]] ||
  give_up "Install micromamba, mamba or conda, and run $0 to get these from conda-forge: ${wanted[*]}"

mkdir -p "$(dirname "$prefix")"
if command -v flock >/dev/null; then
  exec 9>"$prefix.lock"
  flock 9
  all_installed && exit 0
fi

action=create
if [[ -d $prefix/conda-meta ]]; then
  action=install
elif [[ -d $prefix ]]; then
  rmdir "$prefix" || give_up "$prefix holds other files. Set GPUPOOL_TEST_TOOLS to a new folder for: ${wanted[*]}"
fi
echo "Installing from conda-forge into $prefix with ${installer##*/}: ${wanted[*]}" >&2
"$installer" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${wanted[@]}" ||
  give_up "${installer##*/} could not install: ${wanted[*]}"
printf '%s\n' "${wanted[@]}" >>"$record"
