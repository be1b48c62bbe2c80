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
