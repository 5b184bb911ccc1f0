"""Comparing a .proto file with another: findings, fixes and the records that prove them."""
