"""The DEK registry: KEKs, the DEKs that they wrap, and who may use them."""
