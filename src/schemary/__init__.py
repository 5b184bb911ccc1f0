"""A schema registry that proves each refusal with a record that breaks."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from schemary.errors import SchemaryError
    from schemary.offline.checking import Verdict, check
    from schemary.offline.linting import LintResult, lint

__all__ = ["LintResult", "SchemaryError", "Verdict", "check", "lint"]


def __getattr__(name: str) -> object:
    """Every command imports this package, so the library is loaded only when it is asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from schemary.offline import checking, linting

    return getattr(linting if name in ("LintResult", "lint") else checking, name)
