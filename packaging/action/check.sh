#!/usr/bin/env bash
# Runs `quotum check` on the action's inputs. They arrive as variables, and each line becomes one argument, unexpanded.
set -euo pipefail
arguments=(check)

# add PREFIX LINES
add() {
  local line
  while read -r line; do
    line=${line%$'\r'}
    [[ -z $line ]] || arguments+=("$1$line")
  done <<<"$2"
}

add --output= "${INPUT_OUTPUT:-}"
add --fail-on= "${INPUT_FAIL_ON:-}"
add --namespace= "${INPUT_NAMESPACE:-}"
add --state= "${INPUT_STATE:-}"
add '' "${INPUT_ARGS:-}"
arguments+=(--)
add '' "${INPUT_PATHS:-}"
exec quotum "${arguments[@]}"
