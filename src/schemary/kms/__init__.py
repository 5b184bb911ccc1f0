"""Wrapping a DEK with a KEK in its KMS, byte for byte as Confluent's clients do."""
