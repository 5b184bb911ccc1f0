"""The requests and replies that the gateway changes."""
