"""In a module of its own, since a child process imports it."""

from time import process_time


def spend(seconds):
    """Stands for building a validator that takes so much processor time, on any machine."""
    until = process_time() + seconds
    while process_time() < until:
        pass
