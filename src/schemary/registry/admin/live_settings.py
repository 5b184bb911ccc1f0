"""Has moved to `schemary.registry.live_settings`."""

from schemary.registry.live_settings import SETTINGS as SETTINGS
