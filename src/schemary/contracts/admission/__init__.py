"""Whether a version's rules can work. `checking.py` is the way in, for the server and for offline commands alike."""
