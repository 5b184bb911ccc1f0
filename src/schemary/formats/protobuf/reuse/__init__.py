"""Reading a changed version of a file at the cost of the change."""
