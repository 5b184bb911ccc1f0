"""Comparing an Avro schema with another: findings, fixes and the records that prove them."""
