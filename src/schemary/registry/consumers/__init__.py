"""Declared consumers: the schemas that they read with, and what those forbid."""
