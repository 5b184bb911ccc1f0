"""Has been split into `settings` and `sightings`."""

from schemary.registry.topics.settings import Topic
from schemary.registry.topics.sightings import find as sightings

__all__ = ["Topic", "sightings"]
