"""How a long job shows that it is getting on. The CLI supplies both kinds."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

Progress = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]
"""Takes a description and a total, and gives `advance(count)`."""

FanOut = Callable[[str, Callable[[Any], Any], Sequence[Any]], list[Any]]
"""Takes a description, a job and items, and gives the job's result for each. It may run several at a time."""
