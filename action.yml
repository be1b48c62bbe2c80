name: quotum check
description: Says what Kubernetes quotas will refuse, before anything is applied
inputs:
  paths:
    description: Manifests, folders, Helm charts or Kustomize folders, one a line
    required: true
  namespace:
    description: The namespace of objects that name none
  state:
    description: Dumps of the objects that already exist, one a line
  fail-on:
    description: The level of finding that fails the step, error or warning
  output:
    description: The report's format. `github` annotates the pull request
    default: github
  base:
    description: The Git revision to compare with, or `none`. On a pull request, its base by default
  comment:
    description: Whether to keep a comment with the report on the pull request
    default: "true"
  comment-key:
    description: Tells this step's comment from those of other steps
    default: ${{ github.job }}
  token:
    description: Writes the comment, for which it needs the permission `pull-requests` set to `write`
    default: ${{ github.token }}
  args:
    description: Further arguments of `quotum check`, one a line
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/install.sh"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/check.sh"'
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_STATE: ${{ inputs.state }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_OUTPUT: ${{ inputs.output }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BASE: ${{ inputs.base }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
        REPORT: ${{ inputs.comment == 'true' && github.event.pull_request && format('{0}/quotum.md', runner.temp) || '' }}
    - if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request }}
      shell: bash
      run: >-
        "$GITHUB_ACTION_PATH/packaging/action/comment.sh" github "$RUNNER_TEMP/quotum.md" ||
        echo "::warning title=quotum::The comment could not be written. The token of a fork's pull request may not."
      env:
        QUOTUM_TOKEN: ${{ inputs.token }}
        QUOTUM_COMMENT_KEY: ${{ inputs.comment-key }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
