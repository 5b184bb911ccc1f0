"""Telling the registry which schemas go onto which topics, at which offsets, and when those records are gone."""
