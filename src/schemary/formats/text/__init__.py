"""JSON, YAML and JSON Pointer."""
