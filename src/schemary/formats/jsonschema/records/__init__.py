"""The records of a JSON Schema: encoding, decoding, validating and sampling."""
