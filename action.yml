name: Remuda plan
description: Comment on a pull request with the machines that it would replace
inputs:
  path:
    description: The folder that holds the manifests
    default: .
  kubeconfig:
    description: The text of a read-only kubeconfig. Without one, the two commits are compared offline.
    default: ""
  max-removed:
    description: Fail if more machines than this would be removed
    default: ""
  token:
    description: A token that may write pull requests and statuses
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Build Remuda, unless it is on PATH
      shell: bash
      # Not in the workspace, where the pull request's own Cargo settings would apply.
      working-directory: ${{ github.action_path }}
      run: command -v remuda || cargo install --locked --path .
    - name: Plan
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        CONFIG: ${{ inputs.kubeconfig }}
        MOST: ${{ inputs.max-removed }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/deploy/github-plan.sh"
