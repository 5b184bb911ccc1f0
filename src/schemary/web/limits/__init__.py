"""Bounds on the size, time and memory of requests and replies."""
