"""Reading a changed version of a schema at the cost of the change."""
