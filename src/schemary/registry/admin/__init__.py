"""Backups, imports and live settings."""
