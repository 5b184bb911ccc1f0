"""Whether a batch of records may go onto its topic."""
