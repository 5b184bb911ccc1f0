"""What a process needs whatever its job: caches, logs, settings, secrets and worker processes."""
