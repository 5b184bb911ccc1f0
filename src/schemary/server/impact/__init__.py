"""Answering `impact`: the registry's verdicts, and real records read through a connection."""
