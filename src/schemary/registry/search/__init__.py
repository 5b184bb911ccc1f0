"""Searching subjects and their fields."""
