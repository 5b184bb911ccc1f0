"""Administration: access rules, users, the audit log, webhooks and live settings."""
