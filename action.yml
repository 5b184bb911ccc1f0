name: Schemary
description: Lint schemas, check them against the base branch, and plan their changes to a registry.
branding:
  icon: check-circle
  color: blue

inputs:
  path:
    description: The folder of schemas, which holds schemary.yaml if there is one.
    default: "."
  against:
    description: The commit to compare with. By default, the one that the pull request, merge group or push starts from.
    default: ""
  baseline:
    description: The oldest commit that a transitive level compares, such as the tag of a release.
    default: ""
  lint:
    description: Whether to lint the schemas that changed.
    default: "true"
  allow-weakening:
    description: Whether the change may lower a level, policy or severity, or drop a rule or tag.
    default: "false"
  fail-on-warning:
    description: Whether a warning fails the job.
    default: "false"
  registry:
    description: A registry's URL. If it is given, `schemary plan` runs against it.
    default: ""
  context:
    description: The registry's context that the folder's names are relative to.
    default: ""
  user:
    description: The user for HTTP Basic.
    default: ""
  password:
    description: That user's password.
    default: ""
  token:
    description: A bearer token, instead of a user and a password.
    default: ""
  install:
    description: Whether to install Schemary. With false, the `schemary` on the PATH is used.
    default: "true"

outputs:
  changes:
    description: Whether `apply` would change the registry. Empty unless a plan ran and passed.
    value: ${{ steps.run.outputs.changes }}

# Inputs reach the scripts only as variables, since GitHub pastes an expression into a script as code.
runs:
  using: composite
  steps:
    - id: python
      if: inputs.install == 'true'
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false
    - name: Install Schemary
      if: inputs.install == 'true'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/install.sh"
    - id: run
      name: Lint, check and plan
      shell: bash
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_LINT: ${{ inputs.lint }}
        INPUT_ALLOW_WEAKENING: ${{ inputs.allow-weakening }}
        INPUT_FAIL_ON_WARNING: ${{ inputs.fail-on-warning }}
        INPUT_REGISTRY: ${{ inputs.registry }}
        INPUT_CONTEXT: ${{ inputs.context }}
        INPUT_USER: ${{ inputs.user }}
        INPUT_PASSWORD: ${{ inputs.password }}
        INPUT_TOKEN: ${{ inputs.token }}
        EVENT_BASE: ${{ github.event.merge_group.base_sha || github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/run.sh"
