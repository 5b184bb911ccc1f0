"""Checks finished records against their data contract, without keys and without changing them."""
