"""Relaying Kafka's protocol between clients and brokers."""
