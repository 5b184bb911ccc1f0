"""Background work: webhooks, exporters and alerts."""
