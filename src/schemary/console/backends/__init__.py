"""Where pages get their data: this registry, another one, or a worker process."""
