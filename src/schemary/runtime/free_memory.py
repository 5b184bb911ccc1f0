"""Giving memory that is no longer used back to the system."""


def return_free_memory() -> None:
    """glibc would keep it for good."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
