"""Registering, finding, configuring and deleting schemas, for every dialect."""
