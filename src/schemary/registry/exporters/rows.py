"""An exporter, and how far it has come."""

from schemary.api.exporters import ExporterState
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.rows import Row

PLACEHOLDER = "${subject}"


class Exporter(Row, frozen=True):
    table = "exporter"

    name: str
    id: str
    """Random. It tells this exporter's copies from those of a namesake in another registry."""
    owner: Caller
    """Who last chose its subjects or its target. It reads with that user's grants."""
    saved_at: int
    subjects: tuple[str, ...] = ("*",)
    context_type: str = "AUTO"
    context: str = "."
    rename_format: str = PLACEHOLDER
    config: dict[str, str] = {}
    """Its secrets are sealed."""
    paused: bool = False
    revision: int = 0
    """Raised by every command, so that a round which began before one stops, and records nothing."""

    @property
    def key(self) -> str:
        return self.name


class ExportProgress(Row, frozen=True):
    """Written twice for each round, and not at all while there is nothing to do."""

    table = "export-progress"

    name: str
    epoch: str
    """The registry's, when `offset` was taken. After a restore the offset means nothing."""
    offset: int
    """Every change up to this audit entry is at the target, for the subjects that have been compared."""
    compared_to: str | None = ""
    """While all subjects are being compared, in order of name, the last one that is done."""
    comparing_since: int = 0
    last_copy: tuple[str, int] | None = None
    """The newest of the versions written last, by its name at the target. One that lacks it has gone back."""
    started: bool = False
    finished_at: int = 0
    trace: str = ""
    failures: int = 0
    holder: str = ""
    """The node that has the lease."""
    not_before: int = 0
    """When the lease ends, or the next try after a failure is due."""

    @property
    def key(self) -> str:
        return self.name


def state_of(exporter: Exporter, progress: ExportProgress) -> ExporterState:
    if exporter.paused:
        return "PAUSED"
    return "RUNNING" if progress.started else "STARTING"
