"""`schemary serve --demo`: a shop's schemas and topics, in a store that is thrown away."""
