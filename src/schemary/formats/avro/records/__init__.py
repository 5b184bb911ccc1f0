"""The records of an Avro schema: encoding, decoding, validating and sampling."""
