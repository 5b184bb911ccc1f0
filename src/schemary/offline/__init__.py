"""Schemas in files and in Git commits, checked with no server."""
