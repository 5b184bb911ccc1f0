"""Kafka records: ID framing, and JSON to bytes and back."""
