"""Background work: webhooks and alerts."""
