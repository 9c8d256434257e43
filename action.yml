name: ssa-sim plan
description: Plan a deploy, and keep one comment on the pull request up to date.
inputs:
  args:
    description: What follows `ssa-sim plan`, such as `-- helm upgrade shop ./chart`. Quotes group words, and nothing is expanded.
    required: true
  id:
    description: Tells apart the comments of several plans on one pull request. Letters, digits, dots, dashes and underscores.
    default: default
  token:
    description: A token that may write to pull requests.
    default: ${{ github.token }}
  author:
    description: The login that the token comments as. Only its comments are ever edited.
    default: github-actions[bot]
outputs:
  status:
    description: The plan's exit status. The step fails for 1 and 2, and passes for 0 and 3.
    value: ${{ steps.plan.outputs.status }}
runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/comment-plan"
      env:
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_ID: ${{ inputs.id }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_AUTHOR: ${{ inputs.author }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
