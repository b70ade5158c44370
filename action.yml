name: c10k gate
description: Build a server at two commits, measure both together, and fail on a regression.

inputs:
  server:
    description: The command that starts the server, with {port} where its port goes.
    required: true
  build:
    description: A shell command that builds it. It runs in each commit's folder.
    default: "true"
  experiment:
    description: An experiment file in the repository, with the load.
    default: ""
  options:
    description: Further options of c10k versus, such as --path /search --allow memory=20%.
    default: ""
  base:
    description: The commit to compare with. By default, the first parent of the one checked out.
    default: ""

outputs:
  results:
    description: The result folder, with gate.json and report.html.
    value: ${{ steps.gate.outputs.results }}

runs:
  using: composite
  steps:
    - name: Set up c10k
      shell: bash
      run: |
        "$GITHUB_ACTION_PATH/scripts/setup"

    - name: Build both commits, and run the gate
      id: gate
      shell: bash
      env:
        SERVER: ${{ inputs.server }}
        BUILD: ${{ inputs.build }}
        EXPERIMENT: ${{ inputs.experiment }}
        OPTIONS: ${{ inputs.options }}
        BASE: ${{ inputs.base }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
      run: |
        "$GITHUB_ACTION_PATH/scripts/action"
