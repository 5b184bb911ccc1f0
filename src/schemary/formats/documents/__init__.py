"""API documents and other formats that describe no Kafka record: OpenAPI, AsyncAPI, GraphQL, XML and Connect."""
