"""A seeded search for wrong Avro verdicts. Its schemas, records and readers share no code with the product."""
