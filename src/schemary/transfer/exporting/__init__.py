"""One round of an exporter: a migration's plan and writer, applied to the few versions that have changed."""
