"""Lint: what in a schema makes a later change break, or departs from a style."""
