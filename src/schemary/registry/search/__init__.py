"""Searching subjects by name, schema ID and field."""
