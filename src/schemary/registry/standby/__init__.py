"""A standby: the feed that a primary serves, copying it, and changing roles."""
