"""A first manifest for a repository that already has schemas."""
