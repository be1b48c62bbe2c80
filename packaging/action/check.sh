#!/usr/bin/env bash
# Runs `quotum check` on the action's inputs. They arrive as variables, and each line becomes one argument, unexpanded.
set -euo pipefail
arguments=()

# add PREFIX LINES
add() {
  local line
  while read -r line; do
    line=${line%$'\r'}
    [[ -z $line ]] || arguments+=("$1$line")
  done <<<"$2"
}

# The commit that a pull request is merged into. The checkout is that merge, unless the workflow chose the branch itself.
base_of_pull_request() {
  if [[ $(git rev-parse HEAD) == "${GITHUB_SHA:-}" && ${GITHUB_REF:-} == refs/pull/*/merge ]]; then
    git cat-file commit HEAD | awk '$1 == "parent" && !seen++ { print $2 }'
  else
    echo "$PULL_REQUEST_BASE"
  fi
}

base=${INPUT_BASE:-}
if [[ $base == none ]]; then
  base=
elif [[ -z $base && -n ${PULL_REQUEST_BASE:-} ]]; then
  if ! base=$(base_of_pull_request) ||
    ! { git cat-file -e "$base" 2>/dev/null || git fetch --quiet --no-tags --depth=1 origin "$base"; }; then
    echo "::warning title=quotum::The base of the pull request cannot be fetched, so every finding counts."
    base=
  fi
fi

add --base= "$base"
add --fail-on= "${INPUT_FAIL_ON:-}"
add --namespace= "${INPUT_NAMESPACE:-}"
add --state= "${INPUT_STATE:-}"
add '' "${INPUT_ARGS:-}"
arguments+=(--)
add '' "${INPUT_PATHS:-}"

if [[ -n ${REPORT:-} ]]; then
  # The second run below gives the exit code and any error, and finds everything rendered.
  quotum check --output=markdown "${arguments[@]}" >"$REPORT" 2>/dev/null || true
  [[ -s $REPORT ]] || printf '### quotum: could not check\n\nThe log of the job says why.\n' >"$REPORT"
fi
exec quotum check ${INPUT_OUTPUT:+"--output=$INPUT_OUTPUT"} "${arguments[@]}"
