"""Parsing, checking and printing an Avro schema."""
