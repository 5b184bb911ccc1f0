"""The part of a server that talks to its primary."""
