"""Exporters, which keep chosen subjects in another registry: what they are set to do, and what they have yet to do."""
