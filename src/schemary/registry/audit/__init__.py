"""The audit log, and the webhooks that follow it."""
