name: gpupool plan
description: Says whether a pull request's workloads fit the cluster's GPUs, in one comment and on the changed lines.
inputs:
  files:
    description: Manifests or flows, as files or folders, one on each line.
    required: true
  snapshot:
    description: What `gpupool snapshot` wrote. Without it, the job's kubeconfig is used.
  base:
    description: >-
      The workloads before the change, one path on each line. `auto` takes `files` as the target branch has them, and
      `none` judges everything as new.
    default: auto
  flags:
    description: More flags of `gpupool plan`, one on each line, such as `--gpu-mode=mix`.
  name:
    description: Tells this comment from those of other steps, such as one for each cluster.
    default: plan
  token:
    description: Writes the comment. Leave it empty for none.
    default: ${{ github.token }}
outputs:
  verdict:
    description: The plan's verdict, or `error` where there is none.
    value: ${{ steps.plan.outputs.verdict }}
  sarif:
    description: The path of the findings as SARIF, or empty.
    value: ${{ steps.plan.outputs.sarif }}
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/install.sh"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
    - id: plan
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/gate.sh"'
      env:
        INPUT_FILES: ${{ inputs.files }}
        INPUT_SNAPSHOT: ${{ inputs.snapshot }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_TOKEN: ${{ inputs.token }}
