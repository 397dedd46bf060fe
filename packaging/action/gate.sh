#!/usr/bin/env bash
# The action's step: plans, marks the changed lines, keeps the comment up to date, and exits as `gpupool plan` did.
# Its inputs are those of action.yml. It keeps to the bash 3.2 of macOS.
set -eo pipefail
work=$(mktemp -d "$RUNNER_TEMP/gpupool.XXXXXX")
event() { jq -r "$1 // empty" "$GITHUB_EVENT_PATH"; }
lines_of() { printf '%s\n' "$1" | sed 's/^[[:space:]]*//; s/[[:space:]]*$//; /^$/d'; }

# A pull request is checked out merged with the target branch as that is now, which can be past the event's base.
base_commit() {
  local parents
  parents=$(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | tr '\n' ' ')
  if [[ $parents == *" $(event .pull_request.head.sha) " ]]; then
    echo "${parents%% *}"
  else
    event '.pull_request.base.sha // .merge_group.base_sha'
  fi
}

# Prints where it has put each of the files that the target branch has. What is generated or new is not among them.
check_out_base() {
  local commit path
  commit=$(base_commit)
  [[ -n $commit ]] || return 0
  if ! git cat-file -e "$commit" 2>/dev/null && ! git fetch --quiet --depth=1 origin "$commit"; then
    echo "::warning::The target branch could not be fetched, so every finding counts as new." >&2
    return 0
  fi
  mkdir "$work/base"
  lines_of "$INPUT_FILES" | while IFS= read -r path; do
    GIT_INDEX_FILE="$work/index" git --literal-pathspecs --work-tree="$work/base" checkout --quiet "$commit" -- \
      "${path#"$PWD"/}" 2>/dev/null && echo "$work/base/${path#"$PWD"/}"
  done || true
}

# Marks the lines through the runner's own commands, which need no code scanning.
annotate() {
  local level uri line rule text file
  jq -r '.runs[0].results[] | select(.level != "note") | .locations[0].physicalLocation as $at |
      [.level, $at.artifactLocation.uri // ".", $at.region.startLine // 1, .ruleId,
       (.message.text | gsub("(?<brace>[{}])\\k<brace>"; .brace) | gsub("%"; "%25") | gsub("[\r\n]"; "%0A"))] |
      map(tostring) | join(" ")' "$1" |
    while read -r level uri line rule text; do
      # The runner itself decodes a percent sign, a colon, a comma and the ends of lines, and nothing else.
      file=$(printf '%b' "$(printf '%s' "$uri" | sed -E 's/%/\\x/g; s/\\x(25|3A|2C|0A|0D)/%\1/g')")
      echo "::$level file=$file,line=$line,title=$rule::$text"
    done
}

case ${INPUT_BASE:-auto} in
  auto) base=$(check_out_base) ;;
  none) base= ;;
  *) base=$INPUT_BASE ;;
esac
plan=(gpupool plan)
while IFS= read -r word; do plan+=("$word"); done < <(
  lines_of "$INPUT_FILES" | sed 's/^/--filename=/'
  lines_of "$base" | sed 's/^/--base=/'
  lines_of "$INPUT_SNAPSHOT" | sed 's/^/--snapshot=/'
  lines_of "$INPUT_FLAGS" | sed -E 's/^(--[a-z-]+)[[:space:]]+/\1=/; s/^(-[a-zA-Z])[[:space:]]+/\1/'
)

status=0
"${plan[@]}" -o markdown >"$work/comment.md" 2>"$work/remarks" || status=$?
verdict=error
sarif=
if [[ -s $work/comment.md ]]; then
  "${plan[@]}" -o sarif >"$work/plan.sarif" 2>/dev/null || true
  [[ ! -s $work/plan.sarif ]] || { sarif="$work/plan.sarif" && verdict=$(jq -r '.runs[0].properties.verdict' "$sarif"); }
else
  # An old "fits" must not stand. Indented, the message stays text.
  { printf '### GPU plan: error\n\n' && sed 's/^/    /' "$work/remarks"; } >"$work/comment.md"
fi
printf 'verdict=%s\nsarif=%s\n' "$verdict" "$sarif" >>"$GITHUB_OUTPUT"
cat "$work/comment.md" >>"$GITHUB_STEP_SUMMARY"

# The runner would take a line of the manifests that looks like one of its commands for one.
pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$pause"
cat "$work/remarks" "$work/comment.md"
echo "::$pause::"
[[ -z $sarif ]] || annotate "$sarif"

number=$(event .pull_request.number)
if [[ -n $number && -n $INPUT_TOKEN ]] && ! "$(dirname "$0")/comment.sh" "$number" "$work/comment.md"; then
  echo "::warning::The comment was not written, and an older one may stand. The job needs 'pull-requests: write'," \
    "which one for a fork never has. The plan is in the job's summary."
fi
exit "$status"
