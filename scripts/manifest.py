"""Writes deploy/kubernetes.yaml from the Helm chart. Needs helm."""

import subprocess
from pathlib import Path

DEPLOY = Path(__file__).parents[1] / "deploy"

_OPENING = """\
# Written by scripts/manifest.py, from the chart in deploy/helm.
# Three Schemary nodes on Kafka or PostgreSQL. Build and push the image, put its name below, and run:
#
#   kubectl create secret generic schemary \\
#     --from-literal=store='kafka://USER:PASSWORD@kafka:9093/_schemary?sasl.mechanism=SCRAM-SHA-512' \\
#     --from-literal=admin-password="$PASSWORD" --from-literal=secret-key="$(openssl rand -base64 32)"
#   kubectl apply --filename deploy/kubernetes.yaml
"""


def manifest() -> str:
    command = ["helm", "template", "schemary", str(DEPLOY / "helm/schemary"), "--set", "registry.store=kafka"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    # Helm's releases differ in the blank lines that they leave.
    return _OPENING + "".join(f"{line}\n" for line in lines[1:] if line.strip() and not line.startswith("# Source:"))


if __name__ == "__main__":
    (DEPLOY / "kubernetes.yaml").write_text(manifest())
