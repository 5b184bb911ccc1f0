"""What administrators do across the whole registry: backups, imports, and asking who may do what."""
