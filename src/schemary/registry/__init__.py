"""The state in memory, every decision on it, and the one write path. `wiring.py` joins the parts."""
