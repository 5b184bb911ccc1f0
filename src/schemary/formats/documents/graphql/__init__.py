"""GraphQL schemas, in the schema definition language."""
