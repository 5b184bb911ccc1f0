"""What OpenAPI and AsyncAPI share: a JSON or YAML tree of known shapes, with `$ref`s and embedded schemas."""
