"""The commands for connections to other systems, and for alerts on them."""
