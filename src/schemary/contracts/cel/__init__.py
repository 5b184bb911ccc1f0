"""The Common Expression Language, as rules use it. `rule.py` is the way in."""
