"""A running server: its wiring, its background jobs and its demo data."""
