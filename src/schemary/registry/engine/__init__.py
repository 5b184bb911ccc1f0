"""The state in memory, and the one write path: decide, append, apply."""
