"""Kafka Connect schemas, as its JSON converter writes them."""
