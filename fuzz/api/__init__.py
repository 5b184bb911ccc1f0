"""The HTTP APIs, fuzzed through a real server."""
