"""The records of a .proto file: encoding, decoding, validating and sampling."""
