"""Trying a new schema on the records that a topic holds."""
