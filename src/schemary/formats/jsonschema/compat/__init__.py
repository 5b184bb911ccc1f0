"""Comparing a JSON Schema with another: findings, fixes and the records that prove them."""
