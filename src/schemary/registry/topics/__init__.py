"""Kafka topics' validation settings, and the schema IDs seen on them."""
