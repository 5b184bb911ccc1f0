"""Parsing, checking and printing a .proto file."""
