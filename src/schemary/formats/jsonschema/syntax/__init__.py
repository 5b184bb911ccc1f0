"""Parsing, checking and printing a JSON Schema."""
