"""Avro IDL (.avdl), read as Java Avro 1.12 reads it, and written out as JSON schemas."""
