"""Connections to other systems, and alerts on them."""
