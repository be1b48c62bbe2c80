#!/usr/bin/env bash
# Keeps one comment with a report on a pull request of GitHub or a merge request of GitLab, and updates it in place.
#
#   QUOTUM_TOKEN=... comment.sh github|gitlab REPORT
#
# Reports with different values of QUOTUM_COMMENT_KEY each get a comment of their own.
set -euo pipefail
report=$2
key=${QUOTUM_COMMENT_KEY:-}
marker="<!-- quotum ${key//[^[:alnum:]_.]/_} -->"
page_size=100

if [[ $1 == github ]]; then
  api=$GITHUB_API_URL
  list=$api/repos/$GITHUB_REPOSITORY/issues/$PULL_REQUEST/comments
  single=$api/repos/$GITHUB_REPOSITORY/issues/comments
  update=PATCH
else
  api=$CI_API_V4_URL
  list=$api/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
  single=$list
  update=PUT
fi

# The token goes through a pipe, since other processes can read a command line.
request() {
  curl --fail --silent --show-error --max-time 60 --header @<(printf 'Authorization: Bearer %s' "$QUOTUM_TOKEN") "$@"
}

# GitHub takes at most 65,536 characters.
send() {
  jq --raw-input --slurp --arg marker "$marker" '{body: ($marker + "\n" + .[:65000])}' "$report" |
    request --request "$1" --header 'Content-Type: application/json' --data-binary @- --output /dev/null "$2"
}

# Anyone can write the marker, so the author counts too. A workflow's own token is no user, and writes as a bot.
user=$(request "$api/user" 2>/dev/null | jq .id) || user=null
# shellcheck disable=SC2016 # These are variables of jq.
own='map(select((.body // "" | startswith($marker))
  and if $user then (.user // .author).id == $user else .user.type == "Bot" end)) | .[0].id // empty | numbers'

for ((page = 1; ; page++)); do
  comments=$(request "$list?per_page=$page_size&page=$page")
  id=$(jq --arg marker "$marker" --argjson user "$user" "$own" <<<"$comments")
  if [[ -n $id ]]; then
    send "$update" "$single/$id"
    break
  elif (($(jq length <<<"$comments") < page_size)); then
    send POST "$list"
    break
  fi
done
