"""Talking to a Kafka cluster: settings, clients, consuming, producing and browsing."""
