#!/usr/bin/env bash
# Usage: comment.sh NUMBER FILE. Makes FILE the text of this step's one comment on a pull request.
set -eo pipefail
issues="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
marker="<!-- gpupool:$(jq -rn --arg name "${INPUT_NAME:-plan}" '$name | @uri') -->"

# The token goes through a pipe, since any process can read a command line.
api() {
  curl --fail --silent --show-error --max-time 60 --header @<(echo "Authorization: Bearer $INPUT_TOKEN") \
    --header 'Accept: application/vnd.github+json' --header 'Content-Type: application/json' "$@"
}

# GitHub takes 65,536 characters. The verdict and the findings come first.
body=$(jq -Rs --arg marker "$marker" '{body: ($marker + "\n" + if length <= 60000 then . else
  (.[:60000] | split("\n")[:-1] | join("\n")) + "\n\nCut short. The summary of the job has all of it.\n" end)}' "$2")

# Anyone can type the marker. A job's own token has no user, and writes as a bot.
login=$(api "$GITHUB_API_URL/user" 2>/dev/null | jq -r '.login // empty') || login=
for ((page = 1; ; page++)); do
  comments=$(api --retry 3 "$issues/$1/comments?per_page=100&page=$page")
  ours=$(jq --arg marker "$marker" --arg login "$login" 'map(select((.body // "" | startswith($marker)) and
    if $login == "" then .user.type == "Bot" else .user.login == $login end))[0] // empty' <<<"$comments")
  [[ -z $ours && $(jq length <<<"$comments") == 100 ]] || break
done

# A write is not tried again: one whose reply was lost would make a second comment.
if [[ -z $ours ]]; then
  api --data-binary @- "$issues/$1/comments" <<<"$body" >/dev/null
elif [[ $(jq -r .body <<<"$ours") != "$(jq -r .body <<<"$body")" ]]; then
  api --request PATCH --data-binary @- "$issues/comments/$(jq -r .id <<<"$ours")" <<<"$body" >/dev/null
fi
