"""The GitHub workflow that checks each pull request with this repository's action."""

import json

WORKFLOW_PATH = ".github/workflows/schemary.yml"
ACTION_PLACEHOLDER = "YOUR_ORG/schemary@main"
"""No organization can take a name with an underscore, so a workflow that is left unedited runs nobody else's code."""

_WORKFLOW = """\
name: Schemas
on:
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]
permissions:
  contents: read
jobs:
  schemary:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      # Name the repository that holds your copy of Schemary, and a tag or commit.
      - uses: <action>
        with:
          path: <path>
          allow-weakening: ${{ contains(github.event.pull_request.labels.*.name, 'allow-weakening') }}
          # Set this variable to also run `schemary plan` against a registry.
          registry: ${{ vars.SCHEMARY_REGISTRY }}
          token: ${{ secrets.SCHEMARY_TOKEN }}
"""


def workflow_text(path: str = ".") -> str:
    """`path` is the manifest's folder, from the repository's root."""
    # GitHub evaluates `${{` even inside quotes.
    literal = json.dumps(path.replace("${{", "${{ '${{' }}"), ensure_ascii=False)
    return _WORKFLOW.replace("<action>", ACTION_PLACEHOLDER).replace("<path>", literal)
