"""OpenAPI 2.0 and 3.0 to 3.2."""
